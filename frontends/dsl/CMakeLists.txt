# Building a graph, which needs only the dialects.
tinyc_add_library(tinyc_dsl
  Call.cpp
  Init.cpp
  Layer.cpp
  Message.cpp
  Module.cpp
  Optimizers.cpp
  Schedules.cpp
  Tensor.cpp
  Trace.cpp
  Training.cpp
  ops/Augmentations.cpp
  ops/Convolutions.cpp
  ops/Elementwise.cpp
  ops/Gradients.cpp
  ops/Indexing.cpp
  ops/Losses.cpp
  ops/Norms.cpp
  ops/Pooling.cpp
  ops/Products.cpp
  ops/Reductions.cpp
  ops/Sources.cpp
  ops/Views.cpp)
target_include_directories(tinyc_dsl PUBLIC include)
