#pragma once

#include "dialects/tiny/Tiny.h"

namespace mlir::tiny {

/// Builds `tiny` ops, working out their result types and folding as it goes. It trusts its
/// arguments: checking them, with messages for users, is the DSL's job.
class GraphBuilder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  /// Inserts before `op`, at its location.
  explicit GraphBuilder(Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  Value splat(ArrayRef<int64_t> shape, Type element, double number);
  Value splatLike(Value like, double number);
  /// An exact `i64` scalar.
  Value integer(int64_t number);
  Value integers(ArrayRef<int64_t> list);
  Value iota(ArrayRef<int64_t> shape, int64_t axis, Type element);
  /// Each element's row-major place among those that a reduction of `shape` over `axes` joins.
  Value placesAlong(ArrayRef<int64_t> shape, ArrayRef<int64_t> axes, Type element);
  Value control(ControlValue value);

  Value unary(UnaryKind kind, Value input);
  /// In these, a scalar operand is broadcast to the shape of the others.
  Value binary(BinaryKind kind, Value lhs, Value rhs);
  Value compare(Predicate predicate, Value lhs, Value rhs);
  Value select(Value condition, Value onTrue, Value onFalse);

  Value add(Value lhs, Value rhs) { return binary(BinaryKind::Add, lhs, rhs); }
  Value sub(Value lhs, Value rhs) { return binary(BinaryKind::Sub, lhs, rhs); }
  Value mul(Value lhs, Value rhs) { return binary(BinaryKind::Mul, lhs, rhs); }
  Value div(Value lhs, Value rhs) { return binary(BinaryKind::Div, lhs, rhs); }
  Value both(Value lhs, Value rhs) { return binary(BinaryKind::Min, lhs, rhs); }
  Value either(Value lhs, Value rhs) { return binary(BinaryKind::Max, lhs, rhs); }
  Value negate(Value mask) { return compare(Predicate::Eq, mask, 0); }
  /// Of integers.
  Value remainder(Value lhs, Value rhs) { return sub(lhs, mul(div(lhs, rhs), rhs)); }
  Value add(Value lhs, double rhs) { return add(lhs, splatLike(lhs, rhs)); }
  Value sub(double lhs, Value rhs) { return sub(splatLike(rhs, lhs), rhs); }
  Value mul(Value lhs, double rhs) { return mul(lhs, splatLike(lhs, rhs)); }
  Value neg(Value input) { return unary(UnaryKind::Neg, input); }
  Value compare(Predicate predicate, Value lhs, double rhs) {
    return compare(predicate, lhs, splatLike(lhs, rhs));
  }
  Value select(Value condition, Value onTrue, double onFalse) {
    return select(condition, onTrue, splatLike(onTrue, onFalse));
  }
  Value convert(Value input, Type element);

  Value reshape(Value input, ArrayRef<int64_t> shape);
  /// Axis i of `input` becomes `axes[i]` of `shape`.
  Value broadcast(Value input, ArrayRef<int64_t> shape, ArrayRef<int64_t> axes);
  /// Repeats `input`, which has the rank of `shape`, along its axes of size 1.
  Value expand(Value input, ArrayRef<int64_t> shape);
  /// Undoes the change of shape that reducing `shape` over `axes` made.
  Value unreduce(Value reduced, ArrayRef<int64_t> shape, ArrayRef<int64_t> axes);
  /// Axis i of the result is `order[i]` of `input`.
  Value permute(Value input, ArrayRef<int64_t> order);
  Value slice(Value input, int64_t axis, int64_t start, int64_t step, int64_t size);
  Value pad(Value input, int64_t axis, int64_t start, int64_t step, int64_t size, double fill = 0);
  Value concat(ValueRange inputs, int64_t axis);

  struct Window {
    int64_t axis, start, stride, dilation;
  };
  Value unfold(Value input, Window window, int64_t count, int64_t taps, double fill = 0);
  Value fold(Value input, Window window, int64_t size);

  Value gather(Value input, Value index, int64_t axis);
  /// The entries of `input` along `axis` that the list `index` names.
  Value take(Value input, Value index, int64_t axis);
  Value scatter(ReduceKind kind, Value input, Value index, int64_t axis, int64_t size);
  Value put(Value input, Value index, int64_t size, Value base = {});

  /// `element` is the result's type for `argmax`, and is otherwise left out.
  Value reduce(ReduceKind kind, Value input, ArrayRef<int64_t> axes, Type element = {});
  Value sum(Value input, ArrayRef<int64_t> axes) { return reduce(ReduceKind::Sum, input, axes); }
  Value count(Value input, ArrayRef<int64_t> axes);
  Value mean(Value input, ArrayRef<int64_t> axes) {
    return div(sum(input, axes), count(input, axes));
  }
  /// `like` is as in `tiny.all_reduce`.
  Value meanOverRanks(Value input, FlatSymbolRefAttr like = {});
  Value contract(Value lhs, Value rhs, ArrayRef<int64_t> extents, ArrayRef<AffineMap> maps,
                 ArrayRef<int64_t> shape);
  TransformOp transform(Value input, ArrayRef<Attribute> matrices);

private:
  Value matchShape(Value value, ValueRange others);
};

} // namespace mlir::tiny
