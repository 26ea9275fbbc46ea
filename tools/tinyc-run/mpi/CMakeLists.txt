install(FILES module.c module.h DESTINATION share/tinyc/mpi)

# Without MPI there is no module, and the runner trains only in one process.
if(NOT MPI_C_FOUND)
  return()
endif()

add_library(tinyc_mpi MODULE module.c)
target_link_libraries(tinyc_mpi PRIVATE tinyc_runtime_headers MPI::MPI_C)
set_target_properties(tinyc_mpi PROPERTIES
  PREFIX "" OUTPUT_NAME mpi LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tinyc)
add_dependencies(tinyc-run tinyc_mpi)
install(TARGETS tinyc_mpi LIBRARY DESTINATION lib/tinyc)
