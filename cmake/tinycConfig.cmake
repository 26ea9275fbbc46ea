# What find_package(tinyc) gives: tinyc_add_model, and the targets tinyc::tinyc, tinyc::tinyc-run,
# tinyc::runtime (the headers of the C interface) and tinyc::dsl.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(tinyc_FOUND FALSE)
  set(tinyc_NOT_FOUND_MESSAGE "tinyc needs CMake 3.20 or later")
  return()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/tinycTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AddModel.cmake")
