# Builds as part of tinyc, or on its own against an installed one.
cmake_minimum_required(VERSION 3.20)
if(NOT TARGET tinyc::tinyc)
  project(dsl_samples CXX)
  find_package(tinyc REQUIRED)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(sample mnist oscillator spirals)
  add_executable(dsl_${sample} ${sample}.cpp)
  target_link_libraries(dsl_${sample} PRIVATE tinyc::tinyc)
  set_target_properties(dsl_${sample} PROPERTIES OUTPUT_NAME ${sample})
endforeach()
