cmake_minimum_required(VERSION 3.25)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without the sloppiness, ccache refuses every file that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

project(tinyc VERSION 0.2.0 LANGUAGES C CXX)

option(TINYC_WERROR "Treat compiler warnings as errors" OFF)
option(TINYC_BUILD_TESTS "Build the tests and samples" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# libstdc++ 12's own std::stable_sort calls a deprecated function, and Clang 22 says so.
add_compile_options(-Wall -Wextra -Wno-deprecated-declarations $<$<BOOL:${TINYC_WERROR}>:-Werror>)

include(cmake/Mlir.cmake)
find_package(Threads REQUIRED)
find_package(MPI 3 COMPONENTS C)

add_subdirectory(dialects)
add_subdirectory(runtime)
add_subdirectory(compiler)
add_subdirectory(frontends)
add_subdirectory(tools)
include(cmake/Install.cmake)
include(cmake/Wheel.cmake)
if(TINYC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(samples)
  add_subdirectory(test)
endif()
