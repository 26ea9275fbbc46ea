tinyc_add_model(classifier classifier.json)
tinyc_add_model(accumulating classifier.json SHARED NAME accumulating DEFINES accumulate=3)
tinyc_add_model(whitener whitener.json)
tinyc_add_model(gambler gambler.json)
tinyc_add_model(plugin classifier.json SHARED NAME plugin)

# These hold on any target. A model's header is the same for all of them.
add_library(session_tests OBJECT AheadTest.cpp FailureTest.cpp SessionTest.cpp)
target_include_directories(session_tests PRIVATE ${PROJECT_SOURCE_DIR})
foreach(model classifier accumulating whitener)
  add_dependencies(session_tests ${model})
  target_include_directories(session_tests SYSTEM PRIVATE
    $<TARGET_PROPERTY:${model},INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()
target_link_libraries(session_tests PRIVATE GTest::gmock)
target_compile_options(session_tests PRIVATE -O0)
target_precompile_headers(session_tests PRIVATE <gmock/gmock.h> <filesystem> <fstream> <random>)

tinyc_add_gtest(embedding_test GrowthTest.cpp HostTest.cpp LoadingTest.cpp RanksTest.cpp)
target_link_libraries(embedding_test PRIVATE session_tests classifier accumulating whitener)
target_compile_options(embedding_test PRIVATE -O0)

tinyc_add_gtest(prediction_test PredictionTest.cpp)
target_link_libraries(prediction_test PRIVATE gambler)
target_compile_options(prediction_test PRIVATE -O0)

foreach(gpu vulkan cuda)
  tinyc_add_model(classifier_${gpu} classifier.json OPTIONS --target=${gpu})
  tinyc_add_model(accumulating_${gpu} classifier.json
    NAME accumulating DEFINES accumulate=3 OPTIONS --target=${gpu})
  tinyc_add_model(whitener_${gpu} whitener.json OPTIONS --target=${gpu})
  tinyc_add_gtest(embedding_${gpu}_test $<TARGET_OBJECTS:session_tests>)
  target_link_libraries(embedding_${gpu}_test PRIVATE
    classifier_${gpu} accumulating_${gpu} whitener_${gpu})
endforeach()
add_dependencies(embedding_cuda_test fake_cuda)
set_tests_properties(embedding_cuda_test PROPERTIES
  ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:fake_cuda>)
set_tests_properties(embedding_vulkan_test PROPERTIES
  ENVIRONMENT VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
  FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)")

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
