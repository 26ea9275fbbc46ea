add_subdirectory(dsl)
add_subdirectory(json)
add_subdirectory(pt2)
