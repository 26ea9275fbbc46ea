# Building a graph, which needs only the dialects.
tinyc_add_library(tinyc_dsl
  BatchSize.cpp
  Call.cpp
  Classes.cpp
  Init.cpp
  Layer.cpp
  Message.cpp
  Module.cpp
  Optimizers.cpp
  Recipe.cpp
  Reevaluation.cpp
  Schedules.cpp
  Spelling.cpp
  Tensor.cpp
  Trace.cpp
  Trainees.cpp
  Training.cpp
  ops/Activations.cpp
  ops/Alignments.cpp
  ops/Attention.cpp
  ops/Augmentations.cpp
  ops/Boxes.cpp
  ops/Convolutions.cpp
  ops/Division.cpp
  ops/Einsum.cpp
  ops/Elementwise.cpp
  ops/Gradients.cpp
  ops/GridSample.cpp
  ops/Indexing.cpp
  ops/Losses.cpp
  ops/Norms.cpp
  ops/Pooling.cpp
  ops/Products.cpp
  ops/Recurrent.cpp
  ops/Reductions.cpp
  ops/Resizing.cpp
  ops/RoiAlign.cpp
  ops/Scan.cpp
  ops/Scatters.cpp
  ops/Sorting.cpp
  ops/Sources.cpp
  ops/Stft.cpp
  ops/Views.cpp)
target_include_directories(tinyc_dsl PUBLIC include)
target_link_libraries(tinyc_dsl PUBLIC tinyc_runtime_headers)

# `compile`, and running what it made.
tinyc_add_library(tinyc_dsl_compile Compile.cpp CompiledModel.cpp)
target_link_libraries(tinyc_dsl_compile
  PUBLIC tinyc_dsl
  PRIVATE $<TARGET_NAME_IF_EXISTS:tinyc_compiler> ${CMAKE_DL_LIBS})
