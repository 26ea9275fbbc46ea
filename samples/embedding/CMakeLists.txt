# Builds as part of tinyc, or on its own against an installed one.
cmake_minimum_required(VERSION 3.20)
if(NOT TARGET tinyc::compiler)
  project(embedding C)
  find_package(tinyc REQUIRED)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

tinyc_add_model(pendulum pendulum.json)
add_executable(control control.c)
target_link_libraries(control PRIVATE pendulum)

find_package(ZLIB REQUIRED)
tinyc_add_model(mlp ../models/mlp.json DEFINES steps=2000)
tinyc_add_model(convnet ../models/mnist.json NAME convnet DEFINES batch=64 steps=100)
add_executable(two_models two_models.c)
target_link_libraries(two_models PRIVATE mlp convnet ZLIB::ZLIB)

find_package(MPI 3 COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(teams teams.c)
  target_link_libraries(teams PRIVATE pendulum MPI::MPI_C)
endif()
