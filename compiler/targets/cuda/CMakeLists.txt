add_library(tinyc_cuda STATIC Assembler.cpp Backend.cpp Modules.cpp Target.cpp TensorCores.cpp)
target_link_libraries(tinyc_cuda PRIVATE tinyc_gpu tinyc_llvm tinyc_mlir tinyc_runtime_headers
  tinyc_targets)
target_precompile_headers(tinyc_cuda PRIVATE Precompiled.h)
