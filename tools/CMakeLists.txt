add_subdirectory(tinyc)
add_subdirectory(tinyc-opt)
add_subdirectory(tinyc-run)
