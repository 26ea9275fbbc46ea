add_executable(predict_one_row predict_one_row.c)
target_include_directories(predict_one_row PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(predict_one_row PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(predict_one_row PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
