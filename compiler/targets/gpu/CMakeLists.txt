add_library(tinyc_gpu STATIC
  Attention.cpp
  Schedule.cpp
  emit/Arguments.cpp
  emit/Bookkeeping.cpp
  emit/Builder.cpp
  emit/Bundles.cpp
  emit/EmitAttention.cpp
  emit/EmitContraction.cpp
  emit/EmitKernels.cpp
  emit/EmitMapReduce.cpp
  emit/EmitScatter.cpp
  emit/Exchange.cpp
  emit/FmaProduct.cpp
  emit/Point.cpp
  emit/TileCopy.cpp
  plan/FormWaves.cpp
  plan/FuseRows.cpp
  plan/PlanMapReduce.cpp
  plan/PlanScattering.cpp
  plan/PlanStreaming.cpp
  plan/PlanTiling.cpp
  plan/PoolSums.cpp
  plan/RoundFactors.cpp
  plan/ScheduleNests.cpp)
target_link_libraries(tinyc_gpu PRIVATE tinyc_mlir tinyc_passes tinyc_runtime_headers tinyc_targets)
target_precompile_headers(tinyc_gpu PRIVATE Precompiled.h)
