tinyc_add_model(classifier classifier.json)
tinyc_add_model(accumulating classifier.json SHARED NAME accumulating DEFINES accumulate=3)
tinyc_add_model(whitener whitener.json)
tinyc_add_model(plugin classifier.json SHARED NAME plugin)

tinyc_add_gtest(embedding_test FailureTest.cpp HostTest.cpp SessionTest.cpp)
target_link_libraries(embedding_test PRIVATE classifier accumulating whitener)
target_compile_options(embedding_test PRIVATE -O0)
target_precompile_headers(embedding_test PRIVATE <gmock/gmock.h> <filesystem> <fstream> <random>)

# It takes the place of malloc, as a sanitizer would.
add_executable(resources_test resources_test.c)
target_compile_options(resources_test PRIVATE -fno-sanitize=all)
target_link_options(resources_test PRIVATE -fno-sanitize=all)
target_link_libraries(resources_test PRIVATE tinyc::runtime ${CMAKE_DL_LIBS})
set_target_properties(resources_test PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(resources_test accumulating plugin)
add_test(NAME resources_test COMMAND resources_test
  $<TARGET_PROPERTY:plugin,TINYC_LIBRARY> $<TARGET_PROPERTY:accumulating,TINYC_LIBRARY>)
