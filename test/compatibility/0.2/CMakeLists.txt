cmake_minimum_required(VERSION 3.20)
project(frozen C CXX)
find_package(tinyc 0.2 REQUIRED)

# The host as it was built then, with the header of that day, on a library compiled today.
tinyc_add_model(frozen model.json SHARED NAME frozen ARCH x86-64 x86-64-v3 DEFINES width=6
  OPTIONS --no-winograd --variant batch=4)
add_executable(host_with_old_header host.c)
target_include_directories(host_with_old_header BEFORE PRIVATE header)
target_link_libraries(host_with_old_header PRIVATE frozen)

add_executable(host host.c)
target_link_libraries(host PRIVATE frozen tinyc::runtime)

add_executable(program program.cpp)
target_link_libraries(program PRIVATE tinyc::tinyc)

add_custom_target(describe ALL COMMAND tinyc::compiler --version
  COMMAND tinyc::runner info $<TARGET_PROPERTY:frozen,TINYC_LIBRARY> DEPENDS host)
