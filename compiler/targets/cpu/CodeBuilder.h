#pragma once

#include "compiler/nest/Nest.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace tinyc::compiler::cpu {

/// Zeros, as many as any vector has. A load that is masked off as a whole reads them instead.
constexpr StringLiteral zerosSymbol = "tinyc_zeros";
constexpr int64_t zerosBytes = 128;

using Values = SmallVector<Value>;

/// Emits `arith`, `scf` and `vector` ops on raw pointers. Indices are `i64`. Where one operand is
/// a vector, scalars are broadcast to match.
class CodeBuilder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  Type pointerType() { return LLVM::LLVMPointerType::get(getContext()); }
  Value index(int64_t number);
  Value splat(Type type, double number);
  /// 0, 1, 2, …
  Value iota(int64_t lanes);
  /// The mask of the first `count` lanes; null if that is all of them.
  Value firstLanes(int64_t count, int64_t lanes);

  static int64_t lanesOf(Value value);
  /// `value` itself if it is a vector, or if `lanes` is 1.
  Value broadcast(Value value, int64_t lanes);
  void matchLanes(MutableArrayRef<Value> values);

  template <typename Op>
  Value binary(Value lhs, Value rhs) {
    Value operands[] = {lhs, rhs};
    matchLanes(operands);
    return createOrFold<Op>(operands[0], operands[1]);
  }
  Value add(Value lhs, Value rhs) { return binary<arith::AddIOp>(lhs, rhs); }
  Value mul(Value lhs, int64_t rhs) { return binary<arith::MulIOp>(lhs, index(rhs)); }
  Value min(Value lhs, Value rhs) { return binary<arith::MinSIOp>(lhs, rhs); }
  Value max(Value lhs, Value rhs) { return binary<arith::MaxSIOp>(lhs, rhs); }
  Value compare(arith::CmpIPredicate predicate, Value lhs, Value rhs);
  /// A null mask holds everywhere.
  Value both(Value first, Value second);
  Value select(Value mask, Value chosen, Value otherwise);
  Value floorDivide(Value dividend, int64_t divisor, bool mayBeNegative);

  Value combine(kernel::Combiner combiner, Value lhs, Value rhs);
  Value combineLanes(kernel::Combiner combiner, Value vector);
  /// As many vectors as each has lanes.
  Values transpose(Values rows);

  /// `offset` counts elements. A vector of offsets gives a vector of pointers.
  Value advance(Value pointer, Type element, Value offset);
  /// From consecutive elements, or from a vector of pointers. Masked-off lanes are zero.
  Value load(Value pointer, Type element, int64_t lanes, Value mask = {});
  void store(Value pointer, Value value, Value mask = {});
  /// In the function's frame.
  Value allocate(int64_t bytes);

  Values loop(Value begin, Value end, int64_t step, ValueRange carried,
              function_ref<Values(Value counter, Values carried)> body);
  /// Gives `otherwise` where `condition` does not hold.
  Values when(Value condition, ValueRange otherwise, function_ref<Values()> body);
};

} // namespace tinyc::compiler::cpu
