tinyc_add_gtest(tune_test DuelTest.cpp ScheduleTest.cpp)
tinyc_use_mlir(tune_test)
# The precompiled header is built with -fPIC, and Clang refuses it under -fPIE.
target_compile_options(tune_test PRIVATE -fPIC)
set_target_properties(tune_test PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_link_libraries(tune_test PRIVATE tinyc_compiler tinyc_json tinyc_runtime tinyc_tune)
set_source_files_properties(ScheduleTest.cpp PROPERTIES
  COMPILE_DEFINITIONS MODEL="${CMAKE_CURRENT_SOURCE_DIR}/awkward.json")
