#pragma once

#include "compiler/targets/common/TargetBuilder.h"

namespace tinyc::compiler::gpu {

/// Emits one thread's code. Arithmetic is scalar; vectors only go to and from memory.
///
/// An index is an affine expression of counters, which are values of known range. So it can be
/// simplified and checked for alignment before it becomes code, in 32 bits where its range allows.
class Builder : public TargetBuilder {
public:
  using TargetBuilder::TargetBuilder;

  Value i32(int64_t number) { return integer(getI32Type(), number); }
  Value i64(int64_t number) { return integer(getI64Type(), number); }
  /// Truncates, or extends the sign.
  Value resize(Value value, Type type);

  /// One scalar stays as it is; more become a vector.
  Value pack(ArrayRef<Value> scalars);
  Values unpack(Value value);

  /// Names an `i32` or `i64` that is in [0, extent).
  AffineExpr counter(Value value, int64_t extent);
  /// Names an `i64` of any value.
  AffineExpr symbol(Value value);
  AffineExpr index(int64_t number) { return getAffineConstantExpr(number); }
  AffineExpr simplify(AffineExpr expr) const { return kernel::simplify(expr, extents); }
  /// An `i32` if that holds every value of `expr`, or else an `i64`.
  Value evaluate(AffineExpr expr);
  Value evaluate(AffineExpr expr, Type type) { return resize(evaluate(expr), type); }
  /// Whether `expr` is in [0, limit); null if it always is.
  Value within(AffineExpr expr, int64_t limit);
  /// `expr`, which is not negative, or `limit - 1` if that is less.
  AffineExpr clamp(AffineExpr expr, int64_t limit);

  Values loop(int64_t count, ValueRange carried,
              function_ref<Values(AffineExpr counter, Values carried)> body);
  /// From `begin` up to `end`, which is at most `limit`.
  Values loop(AffineExpr begin, AffineExpr end, int64_t limit, ValueRange carried,
              function_ref<Values(AffineExpr counter, Values carried)> body);

private:
  Type typeOf(AffineExpr expr);
  Value emit(AffineExpr expr);

  Values counters, symbols;
  SmallVector<int64_t> extents;
};

} // namespace tinyc::compiler::gpu
