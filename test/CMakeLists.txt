# The lit suite and the GoogleTest programs. pytest needs no configuring.

find_package(GTest REQUIRED)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

# tinyc_add_gtest(<target> <source>...): a GoogleTest program that CTest runs.
function(tinyc_add_gtest target)
  add_executable(${target} ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE GTest::gtest_main GTest::gmock)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${target} COMMAND ${target})
endfunction()

add_subdirectory(compiler/tune)
add_subdirectory(distributed)
add_subdirectory(dsl)
add_subdirectory(embedding)
add_subdirectory(fake-cuda)
add_subdirectory(package)
add_subdirectory(platforms)
add_subdirectory(runtime)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_subdirectory(sanitizers EXCLUDE_FROM_ALL)
endif()
