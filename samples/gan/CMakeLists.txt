# Builds as part of tinyc, or on its own against an installed one.
cmake_minimum_required(VERSION 3.20)
if(NOT TARGET tinyc::compiler)
  project(gan CXX)
  find_package(tinyc REQUIRED)
endif()
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

tinyc_add_model(gan gan.json)
add_executable(train_gan gan.cpp)
target_compile_features(train_gan PRIVATE cxx_std_20)
target_link_libraries(train_gan PRIVATE gan PNG::PNG ZLIB::ZLIB)
