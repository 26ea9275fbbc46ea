tinyc_add_gtest(dsl_test CompileTest.cpp ErrorTest.cpp GraphTest.cpp RandomTest.cpp)
target_link_libraries(dsl_test PRIVATE tinyc::tinyc)
target_compile_options(dsl_test PRIVATE -O0)
target_precompile_headers(dsl_test PRIVATE Support.h)
