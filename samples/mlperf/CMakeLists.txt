# Builds as part of tinyc, or on its own against an installed one.
cmake_minimum_required(VERSION 3.20)
if(NOT TARGET tinyc::tinyc)
  project(mlperf CXX)
  find_package(tinyc REQUIRED)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(mlperf
  Backbone.cpp
  Bert.cpp
  Detection.cpp
  MaskRcnn.cpp
  RetinaNet.cpp
  Rnnt.cpp
  Settings.cpp
  Speech.cpp
  UNet3d.cpp
  main.cpp)
target_link_libraries(mlperf PRIVATE tinyc::tinyc)
