// Finds the sums over the rows of the batch, and the scalar formulas that a function makes of them.

#pragma once

#include "compiler/graph/Graph.h"
#include "dialects/tiny/BatchAxes.h"

namespace tinyc::compiler {

/// Sums add up from batch to batch, so a formula of them can be worked out for several batches as
/// for a single one that has all their rows. That is what a user means where the formula does not
/// grow with the rows: a mean, a mean over counted targets, a perplexity, a Dice score.
class BatchSums {
public:
  explicit BatchSums(tiny::FunctionOp function);

  /// Whether `value` is the same for every batch.
  bool isFixed(Value value) const { return !varying.contains(value); }
  /// Whether several batches together have the sum of their own values.
  bool isSum(Value value) const { return sums.contains(value); }
  /// Whether `value` is a scalar formula of sums that does not grow with the rows.
  bool isIntensive(Value value) const { return degrees.contains(value) && degrees.at(value) == 0; }
  /// Whether `op` only adds its varying operands, or scales one by a fixed value.
  bool isLinear(Operation *op) const;

  /// Whether `op` gives a scalar just the value of its operand.
  static bool passesOn(Operation *op);
  /// The name of a scalar op among `abi::Operator`s; empty if it is none.
  static StringRef operatorOf(Operation *op);

private:
  bool hasRows(Value value) const { return rows.of(value) || unaligned.contains(value); }
  bool takesInRows(Value input, ArrayRef<int64_t> axes) const;
  bool makesSum(Operation *op) const;
  std::optional<double> degreeOf(Operation *op) const;

  tiny::BatchAxes rows;
  DenseSet<Value> varying, sums;
  /// Tensors that have the batch's rows, along no axis that is known.
  DenseSet<Value> unaligned;
  /// A formula of degree d grows like the number of rows to the power d.
  DenseMap<Value, double> degrees;
};

} // namespace tinyc::compiler
