#pragma once

#include "compiler/targets/gpu/Schedule.h"

namespace tinyc::compiler::gpu {

/// The parts of a nest that has a `kernel.attention`.
struct Attention {
  explicit Attention(kernel::NestOp nest);

  /// A factor that changes with the term, and the loops that it has besides.
  struct Stream {
    Value value;
    Loops across;
  };

  kernel::AttentionOp op;
  Loops batch, rows, columns, terms, features;
  /// The dots over the features, and those over the terms.
  SmallVector<kernel::DotOp> scores, sums;
  /// The second factors of both. One that is read along the features and along the columns, as the
  /// keys are for the queries' gradient, is listed once.
  SmallVector<Stream> streams;
  DenseMap<Operation *, int64_t> streamOf;
};

} // namespace tinyc::compiler::gpu
