#pragma once

#include "compiler/nest/Editing.h"

namespace tinyc::compiler {

/// Gives loads copies of their tensors, laid out for their own nest. Equal copies are made once.
class Repacker {
public:
  /// Copies only what `load` reads, with an axis for each loop where that repeats no element.
  void repackRead(kernel::LoadOp load, ArrayRef<unsigned> loopOrder);

  /// Copies the whole tensor, for every load of it in `load`'s nest.
  void repackWhole(kernel::LoadOp load, ArrayRef<unsigned> loopOrder);

private:
  Value copyOf(kernel::LoadOp load, ArrayRef<AffineExpr> source, RankedTensorType type);

  DenseMap<std::tuple<Value, AffineMap, Type>, Value> copies;
};

} // namespace tinyc::compiler
