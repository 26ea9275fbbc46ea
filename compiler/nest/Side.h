#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler {

/// The most points of each loop that a schedule's tasks and its levels before `index` leave.
SmallVector<int64_t> sizesAt(kernel::NestOp nest, size_t index);

inline int64_t pointsOf(ArrayRef<unsigned> loops, ArrayRef<int64_t> sizes) {
  return productOf(llvm::map_to_vector(loops, [&](unsigned loop) { return sizes[loop]; }));
}

/// The rows, the columns or the depth of a packed matrix: one block of several loops, laid end to
/// end. Each run of the innermost is padded to a multiple of `step`.
struct Side {
  /// Those of `which` that the schedule's matrix levels walk.
  Side(kernel::NestOp nest, LoopSet which, int64_t step);

  /// The most that any block leaves over when it is cut into parts of `part`.
  int64_t remainderBy(int64_t part) const { return std::max(length % part, lastLength % part); }

  /// Outermost first.
  SmallVector<unsigned> loops;
  SmallVector<int64_t> strides;
  int64_t step;
  /// Of a whole block, and of the last one, whose outermost loop may come short.
  int64_t length = 1, lastLength = 1;
};

} // namespace tinyc::compiler
