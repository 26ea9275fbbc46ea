# It has a precompiled header of its own, with the dialects that only this target uses.
add_library(tinyc_cpu STATIC
  AmxProduct.cpp Backend.cpp CodeBuilder.cpp EmitKernels.cpp EmitMatrices.cpp EmitNest.cpp
  Epilogue.cpp Interleave.cpp Levels.cpp PackedFactor.cpp Panel.cpp Prefetch.cpp Tile.cpp
  VectorProduct.cpp)
target_link_libraries(tinyc_cpu PRIVATE tinyc_llvm tinyc_mlir tinyc_passes tinyc_targets)
target_precompile_headers(tinyc_cpu PRIVATE Precompiled.h)
