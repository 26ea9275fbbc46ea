// Scores pair each element of one sequence with each of another, as attention's do. They grow with
// the square of the length, while all that they come from, and all that comes of them, grows with
// the length. So they are worth computing twice, and a tile at a time, rather than storing.

#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler {

struct Scores {
  /// A product of two activations, with a result much larger than either.
  kernel::NestOp product;
  /// Its result, and those of the same shape that are linked to it by nests: the probabilities, the
  /// dropout mask, and their gradients.
  SetVector<Value> tensors;
};

/// Those that are too large to stay in a cache. No tensor is in two.
SmallVector<Scores> findScores(tiny::FunctionOp function);

} // namespace tinyc::compiler
