tinyc_add_gtest(runtime_test
  EigenTest.cpp FileTest.cpp SafetensorsTest.cpp ThreadPoolTest.cpp)
target_link_libraries(runtime_test PRIVATE tinyc_runtime)
target_compile_options(runtime_test PRIVATE -O0)
target_precompile_headers(runtime_test PRIVATE <gmock/gmock.h> <filesystem> <fstream>)
