// Follows the rows of the batch through a function.

#pragma once

#include "compiler/graph/Graph.h"

namespace tinyc::compiler {

/// Entry i of `axis` belongs to row `i / inner % batch`.
struct BatchAxis {
  int64_t axis, inner;
  bool operator==(const BatchAxis &) const = default;
};

class BatchAxes {
public:
  explicit BatchAxes(int64_t batch) : batch(batch) {}

  /// Works out where the rows lie in `op`'s results, from its operands. Fails if `op` mixes rows
  /// in a way that no mask can undo; it and all that follows from it are then lost.
  LogicalResult follow(Operation *op);

  std::optional<BatchAxis> of(Value value) const;
  bool isLost(Value value) const { return lost.contains(value); }

  /// Whether `value`'s rows lie along one of `axes`.
  bool liesAlong(Value value, ArrayRef<int64_t> axes) const;

  /// Whether the rows of `value` follow one another along their axis, each in one piece.
  bool isRowMajor(Value value) const;

  /// The loop of `contract` that walks the rows of its operand `index`.
  static std::optional<unsigned> loopOver(tiny::ContractOp contract, unsigned index, int64_t axis);

private:
  using Finding = FailureOr<std::optional<BatchAxis>>;
  Finding find(Operation *op) const;
  Finding shared(ValueRange values) const;
  Finding across(Value input, int64_t axis) const;
  Finding without(Value input, ArrayRef<int64_t> dropped) const;
  Finding findInReshape(tiny::ReshapeOp reshape) const;
  Finding findInContraction(tiny::ContractOp contract) const;

  int64_t batch;
  DenseMap<Value, BatchAxis> axes;
  DenseSet<Value> lost;
};

} // namespace tinyc::compiler
