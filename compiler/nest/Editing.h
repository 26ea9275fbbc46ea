// How passes build and change nests.

#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler {

/// Adds ops to the body of a nest, simplifying subscripts by its extents.
class BodyBuilder : public ImplicitLocOpBuilder {
public:
  /// Inserts at the end.
  explicit BodyBuilder(kernel::NestOp nest);

  /// Every loop, as an expression.
  SmallVector<AffineExpr> loops();

  Value constant(Type type, double number);
  Value integer(Type type, uint64_t bits);
  Value load(Value tensor, ArrayRef<AffineExpr> subscripts, ValueRange symbols = {},
             Value mask = {});
  Value index(AffineExpr expr);
  /// The place of the element `subscripts` of `shape` in row-major order.
  AffineExpr placeOf(ArrayRef<AffineExpr> subscripts, ArrayRef<int64_t> shape);
  /// Null, which as a mask means "always", if `expr` is sure to be in [0, limit).
  Value within(AffineExpr expr, int64_t limit);
  /// Either mask may be null.
  Value both(Value first, Value second);
  Value choose(Value mask, Value chosen, Value otherwise);
  Value combine(kernel::Combiner combiner, Value lhs, Value rhs);
  kernel::StoreOp store(Value value, unsigned target, ArrayRef<AffineExpr> subscripts,
                        ValueRange symbols = {});
  AffineMap mapTo(ArrayRef<AffineExpr> subscripts, size_t symbols);

  kernel::NestOp nest;
};

/// Copies values of one nest's body into another's, with what they depend on.
class Transplant {
public:
  /// `loops` are the source's loops in terms of the destination's, and of `symbols`. Copied loads
  /// are made only where `mask` holds.
  Transplant(BodyBuilder &builder, ArrayRef<AffineExpr> loops, ValueRange symbols = {},
             Value mask = {})
      : builder(builder), loops(loops), symbols(symbols), mask(mask) {}

  void map(Value source, Value destination) { mapping.map(source, destination); }
  Value copy(Value value);
  Operation *copy(Operation *op);

private:
  BodyBuilder &builder;
  SmallVector<AffineExpr> loops;
  SmallVector<Value> symbols;
  Value mask;
  IRMapping mapping;
};

/// Gives a nest other loops, and drops those of extent 1. `loops` are the old ones in terms of the
/// new, and of `symbols`.
void changeLoops(kernel::NestOp nest, ArrayRef<int64_t> parallel, ArrayRef<int64_t> reducing,
                 ArrayRef<AffineExpr> loops, ValueRange symbols = {});

/// The same, with as many parallel loops as before.
void resizeLoops(kernel::NestOp nest, ArrayRef<int64_t> extents, ArrayRef<AffineExpr> loops,
                 ValueRange symbols = {});

/// Sets an op's subscripts, keeping only the symbols that they use.
void setSubscripts(kernel::MappedOpInterface op, ArrayRef<AffineExpr> subscripts,
                   ValueRange symbols);

/// Replaces a nest by one with the same body and further results.
kernel::NestOp addResults(kernel::NestOp nest, TypeRange types);

/// Drops the results that nothing uses, and the nest itself, giving null, if that is all of them.
kernel::NestOp dropUnusedResults(kernel::NestOp nest);

/// Folds the masks and indices of a body, and drops repeated and unused ops.
void tidy(kernel::NestOp nest);

/// A nest at the builder's place with a loop for each axis of `type`, which stores `element`.
Value fillTensor(OpBuilder &builder, Location location, Type type,
                 function_ref<Value(BodyBuilder &)> element);
Value copyTensor(OpBuilder &builder, Value tensor);

/// Gives the kernels that follow the forward pass a copy of `kernel`, just before the first of them
/// that reads one of its results. They go on reading the originals that `isDropped` refuses.
void recomputeForBackward(Operation *kernel, function_ref<bool(Value)> isDropped = {});

} // namespace tinyc::compiler
