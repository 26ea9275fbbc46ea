# It has a precompiled header of its own, with the dialects that only this target uses.
add_library(tinyc_cpu STATIC
  Backend.cpp CodeBuilder.cpp EmitKernels.cpp EmitNest.cpp Interleave.cpp Levels.cpp Panel.cpp Prefetch.cpp
  Tile.cpp)
target_link_libraries(tinyc_cpu PRIVATE tinyc_llvm tinyc_mlir tinyc_passes tinyc_targets)
target_precompile_headers(tinyc_cpu PRIVATE Precompiled.h)
