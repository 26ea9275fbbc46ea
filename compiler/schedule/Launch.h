// Fusion by tiling: several nests run on one slice of their loops, then on the next.

#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler {

/// One way in which the nests of a launch are divided, into equal pieces.
struct Cut {
  int64_t pieces = 1;
  /// The loop of each nest that is divided, and the axis of each tensor that passes between them.
  DenseMap<Operation *, unsigned> loops;
  DenseMap<Value, unsigned> axes;

  bool isSummed() const;
};

/// The cut of `nests` that divides `loop` of `first`, unless a nest would need more of a tensor
/// than its own piece. It has one piece so far.
std::optional<Cut> cutAlong(ArrayRef<kernel::NestOp> nests, kernel::NestOp first, unsigned loop);

/// Moves `nests`, which are in order and have no other op on a path between them, into a launch. A
/// slice is one piece of each cut. A tensor that only these nests read shrinks to a slice.
///
/// Only the last cut may divide reducing loops. Its pieces are shared among `parts` tasks, whose
/// sums are combined after the launch.
void launchInSlices(ArrayRef<kernel::NestOp> nests, ArrayRef<Cut> cuts, int64_t parts);

} // namespace tinyc::compiler
