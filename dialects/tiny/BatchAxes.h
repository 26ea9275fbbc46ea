// The analysis of what depends on the batch. Front ends declare what only the source shows, with
// `tiny.batch_axis` and `tiny.whole_batches`, and each op's rule carries that forward.

#pragma once

#include "dialects/tiny/Tiny.h"

#include "llvm/ADT/MapVector.h"

namespace mlir::tiny {

/// Entry i of `axis` belongs to example `i / inner % batch`.
struct BatchAxis {
  int64_t axis, inner;
  bool operator==(const BatchAxis &) const = default;
};

class BatchAxes {
public:
  explicit BatchAxes(int64_t size) : size(size) {}

  /// Works out where the examples lie in `op`'s results. If it mixes them in a way that no mask can
  /// undo, those and all that follows from them are lost.
  void follow(Operation *op);
  void follow(Block &block);

  std::optional<BatchAxis> of(Value value) const;
  bool isLost(Value value) const { return lost.contains(value); }
  bool liesAlong(Value value, ArrayRef<int64_t> axes) const;
  /// Whether the examples of `value` follow one another along their axis, each in one piece.
  bool isContiguous(Value value) const;

  // For the rules of ops.
  void set(Value value, std::optional<BatchAxis> axis);
  /// Fails unless all `operands` that have a batch axis have the same.
  LogicalResult share(ValueRange operands, ValueRange results);
  /// The same for an op that moves elements along `axes`, none of which may be the batch axis.
  LogicalResult shareAcross(ArrayRef<int64_t> axes, ValueRange operands, ValueRange results);
  /// The batch axis that `value` has once `axes` are dropped.
  std::optional<BatchAxis> without(Value value, ArrayRef<int64_t> axes) const;
  void requireWholeBatches(const Twine &reason);

  const int64_t size;
  /// The operands whose examples an op combines, each with what a missing one must be replaced by.
  llvm::MapVector<OpOperand *, double> masks;
  /// Why a short batch cannot be run; empty if it can.
  std::string wholeBatchesReason;

private:
  DenseMap<Value, BatchAxis> axes;
  DenseSet<Value> lost;
};

} // namespace mlir::tiny
