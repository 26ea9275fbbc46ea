add_executable(generate generate.cpp)
target_link_libraries(generate PRIVATE tinyc_runtime_headers ${CMAKE_DL_LIBS})
set_target_properties(generate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
