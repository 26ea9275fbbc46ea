add_library(tinyc_gpu STATIC
  Arguments.cpp
  Bookkeeping.cpp
  Builder.cpp
  EmitContraction.cpp
  EmitKernels.cpp
  EmitMapReduce.cpp
  FmaProduct.cpp
  PlanMapReduce.cpp
  PlanTiling.cpp
  Point.cpp
  Schedule.cpp)
target_link_libraries(tinyc_gpu PRIVATE tinyc_mlir tinyc_passes tinyc_runtime_headers tinyc_targets)
target_precompile_headers(tinyc_gpu PRIVATE Precompiled.h)
