# Only `tools/dev lint` builds this, so nobody else needs Clang's headers.
add_library(tidy_plugin MODULE EXCLUDE_FROM_ALL SkipSystemHeaders.cpp)
target_include_directories(tidy_plugin SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(tidy_plugin PRIVATE -O0)
