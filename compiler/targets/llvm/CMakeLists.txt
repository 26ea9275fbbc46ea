add_library(tinyc_llvm STATIC Llvm.cpp)
target_link_libraries(tinyc_llvm PRIVATE tinyc_mlir)
