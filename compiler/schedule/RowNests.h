// The nests that can be run a few rows of the batch at a time.

#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler {

struct RowNest {
  kernel::NestOp nest;
  /// The loop that walks the batch.
  unsigned loop;
  /// The last earlier row nest that must be complete for all rows before this one starts, or -1.
  int64_t barrier;

  bool reducesRows() { return nest.isReducing(loop); }
};

struct RowNests {
  /// Nests that reduce the rows to more than `largestSum` bytes are left out.
  RowNests(tiny::FunctionOp function, int64_t largestSum);

  /// In program order.
  SmallVector<RowNest> nests;
  /// The axis of each tensor that holds the rows, one after another.
  DenseMap<Value, unsigned> axes;
};

} // namespace tinyc::compiler
