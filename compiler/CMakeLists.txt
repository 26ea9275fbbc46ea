add_subdirectory(package)
