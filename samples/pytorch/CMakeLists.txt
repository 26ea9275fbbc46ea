add_executable(continue_training continue_training.c)
target_link_libraries(continue_training PRIVATE tinyc::runtime ${CMAKE_DL_LIBS})
set_target_properties(continue_training PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
