# Builds as part of tinyc, or on its own against an installed one.
cmake_minimum_required(VERSION 3.20)
if(NOT TARGET tinyc::compiler)
  project(sac CXX)
  find_package(tinyc REQUIRED)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

tinyc_add_model(sac sac.json)
add_executable(train_sac sac.cpp)
target_compile_features(train_sac PRIVATE cxx_std_20)
target_link_libraries(train_sac PRIVATE sac)
