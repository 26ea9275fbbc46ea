if(MPI_C_FOUND)
  add_executable(every_rank_saves every_rank_saves.c)
  target_link_libraries(every_rank_saves PRIVATE tinyc::runtime MPI::MPI_C ${CMAKE_DL_LIBS})
  set_target_properties(every_rank_saves PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
