# What find_package(tinyc) gives: tinyc_add_model, the programs tinyc::compiler and tinyc::runner,
# tinyc::runtime for the headers of the C interface, and tinyc::tinyc for the C++ DSL.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(tinyc_FOUND FALSE)
  set(tinyc_NOT_FOUND_MESSAGE "tinyc needs CMake 3.20 or later")
  return()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/tinycTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AddModel.cmake")
