#pragma once

#include "compiler/nest/Nest.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace tinyc::compiler {

using Values = SmallVector<Value>;

/// The arithmetic and the control flow that every target emits alike, in `arith`, `scf` and
/// `vector` ops. Where one operand is a vector, scalars are broadcast to match. A null mask holds
/// everywhere.
class TargetBuilder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  /// `i1` takes a byte, and `bf16` is moved as `i16`.
  static Type inMemory(Type element);
  /// `element` itself if `lanes` is 1.
  static Type withLanes(Type element, int64_t lanes);
  static int64_t lanesOf(Value value);
  /// Of a scalar or a vector, in memory.
  static unsigned bytesOf(Type type);

  /// The low bits of `number`.
  Value integer(Type type, int64_t number);
  /// `type` is a scalar or a vector.
  Value splat(Type type, double number);
  /// `value` itself if it is a vector, or if `lanes` is 1.
  Value broadcast(Value value, int64_t lanes);
  void matchLanes(MutableArrayRef<Value> values);

  template <typename Op>
  Value binary(Value lhs, Value rhs) {
    Value operands[] = {lhs, rhs};
    matchLanes(operands);
    return createOrFold<Op>(operands[0], operands[1]);
  }
  Value compare(arith::CmpIPredicate predicate, Value lhs, Value rhs);
  Value both(Value first, Value second);
  Value select(Value mask, Value chosen, Value otherwise);
  Value floorDivide(Value dividend, int64_t divisor, bool mayBeNegative);
  Value combine(kernel::Combiner combiner, Value lhs, Value rhs);
  /// From the bits of a `bf16` to an `f32`, and back to the nearest or else the even one.
  Value widen(Value bits);
  Value narrow(Value value);
  /// What an op of a nest's body that has no map, and is no reduction, makes of `inputs`.
  Value apply(Operation *op, MutableArrayRef<Value> inputs);

  Values choose(Value mask, TypeRange types, function_ref<Values()> chosen,
                function_ref<Values()> otherwise);
  /// Runs `body` where `mask` holds, and elsewhere gives `otherwise`.
  Values when(Value mask, ValueRange otherwise, function_ref<Values()> body);
  void when(Value mask, function_ref<void()> body);

protected:
  Values forLoop(Value begin, Value end, Value step, ValueRange carried,
                 function_ref<Values(Value counter, Values carried)> body);
};

} // namespace tinyc::compiler
