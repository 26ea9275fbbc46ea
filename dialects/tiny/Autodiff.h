#pragma once

#include "dialects/tiny/GraphBuilder.h"

namespace mlir::tiny {

struct Seed {
  Value value, gradient;
};

/// Reverse mode through `ops`, which are in order. Gives the gradient of each of `wrt`, or null
/// where none arrives. Fails with a message at an op that has no derivative.
FailureOr<SmallVector<Value>> backpropagate(GraphBuilder &b, ArrayRef<Operation *> ops,
                                            ArrayRef<Seed> seeds, ArrayRef<Value> wrt);

} // namespace mlir::tiny
