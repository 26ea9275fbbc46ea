#pragma once

#include "compiler/graph/Graph.h"

namespace tinyc::compiler {

/// Estimates which tensors are free of values far larger than their others, such as the -9999 that
/// marks missing data. A normalisation, a bounded function or an input of bytes rules those out.
/// Weights count as keeping the scale of what they multiply.
class Ranges {
public:
  explicit Ranges(tiny::FunctionOp function);

  bool isLimited(Value value) const { return std::isfinite(of(value).magnitude()); }

private:
  struct Range {
    double magnitude() const { return std::max(std::abs(low), std::abs(high)); }

    double low = -INFINITY, high = INFINITY;
  };

  static Range within(double magnitude) { return {-magnitude, magnitude}; }
  static Range mixed(Range a, Range b);
  static Range ofConstant(tiny::ConstantOp constant);
  Range of(Value value) const { return ranges.lookup(value); }
  Range estimate(Operation *op) const;
  Range ofUnary(tiny::UnaryOp op) const;
  Range ofSum(tiny::BinaryOp op, Range a, Range b) const;
  Range ofBinary(tiny::BinaryOp op) const;
  Range ofSelect(tiny::SelectOp op) const;

  DenseMap<Value, Range> ranges;
  /// What follows from the inputs.
  DenseSet<Value> data;
};

} // namespace tinyc::compiler
