add_subdirectory(dsl)
add_subdirectory(embedding)
add_subdirectory(generate)
