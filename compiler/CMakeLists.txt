tinyc_add_library(tinyc_support support/OutputFiles.cpp)
target_link_libraries(tinyc_support PRIVATE tinyc_runtime)

tinyc_add_library(tinyc_passes
  Architecture.cpp
  Machine.cpp
  fuse/InlineProducers.cpp
  fuse/MergeNests.cpp
  fuse/RecomputeScores.cpp
  fuse/RefineLoops.cpp
  fuse/Rematerialize.cpp
  fuse/UnrollReductions.cpp
  graph/ApplyWinograd.cpp
  graph/AverageOverRanks.cpp
  graph/BatchSums.cpp
  graph/CausalMask.cpp
  graph/ChunkLogits.cpp
  graph/CountHiddenNans.cpp
  graph/DeriveFunctions.cpp
  graph/Differentiate.cpp
  graph/DistributeStep.cpp
  graph/ExpandAttention.cpp
  graph/ExpandEffects.cpp
  graph/ExpandOptimizers.cpp
  graph/ExpandSorts.cpp
  graph/FoldConstants.cpp
  graph/Graph.cpp
  graph/HoistSlices.cpp
  graph/MaskShortBatches.cpp
  graph/Narrowing.cpp
  graph/NormalizeContractions.cpp
  graph/OutlineLoops.cpp
  graph/PoolReports.cpp
  graph/RaiseAttention.cpp
  graph/Ranges.cpp
  graph/SampleRows.cpp
  graph/SimplifyGraph.cpp
  graph/SparsifyUpdates.cpp
  graph/WeighCountedMeans.cpp
  layout/AssignLayouts.cpp
  layout/ChooseStorage.cpp
  layout/PadStrides.cpp
  layout/Repack.cpp
  layout/StateValues.cpp
  layout/ValueGraph.cpp
  layout/WidenInnerLoops.cpp
  lower/Attention.cpp
  lower/LowerToNests.cpp
  lower/Random.cpp
  lower/Scalars.cpp
  lower/Transform.cpp
  memory/Places.cpp
  memory/PlanMemory.cpp
  memory/Signature.cpp
  nest/Costs.cpp
  nest/Dataflow.cpp
  nest/Editing.cpp
  nest/Factors.cpp
  nest/Hazards.cpp
  nest/Lanes.cpp
  nest/MatrixUnit.cpp
  nest/Nest.cpp
  nest/Partials.cpp
  nest/Scores.cpp
  nest/Side.cpp
  nest/Strides.cpp
  nest/VectorCosts.cpp
  schedule/BucketAllReduces.cpp
  schedule/CoalesceLoops.cpp
  schedule/GroupCosts.cpp
  schedule/GroupNests.cpp
  schedule/Launch.cpp
  schedule/MatrixSchedule.cpp
  schedule/OrderKernels.cpp
  schedule/PackPanels.cpp
  schedule/PartitionWeights.cpp
  schedule/RecomputeBlocks.cpp
  schedule/RegisterTile.cpp
  schedule/RowNests.cpp
  schedule/ScheduleNests.cpp
  schedule/SplitReductions.cpp
  schedule/TileScores.cpp)
target_link_libraries(tinyc_passes PRIVATE tinyc_runtime)

add_subdirectory(package)
add_subdirectory(report)
add_subdirectory(targets/common)
add_subdirectory(targets/cpu)
add_subdirectory(targets/cuda)
add_subdirectory(targets/gpu)
add_subdirectory(targets/llvm)
add_subdirectory(targets/vulkan)
add_subdirectory(tune)

tinyc_add_library(tinyc_compiler
  driver/Conflicts.cpp driver/Describe.cpp driver/Driver.cpp driver/Gpu.cpp driver/Output.cpp
  driver/Pipeline.cpp driver/Plan.cpp driver/Profile.cpp driver/Weights.cpp)
target_link_libraries(tinyc_compiler PRIVATE tinyc_cpu tinyc_cuda tinyc_gpu tinyc_package
  tinyc_passes tinyc_report tinyc_runtime tinyc_support tinyc_tune tinyc_vulkan)
