#pragma once

#include "compiler/targets/common/TargetBuilder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace tinyc::compiler::cpu {

/// Zeros, as many as any vector has. A load that is masked off as a whole reads them instead.
constexpr StringLiteral zerosSymbol = "tinyc_zeros";
constexpr int64_t zerosBytes = 128;

/// Adds what the CPU's code needs: whole vectors, and raw pointers. Indices are `i64`.
class CodeBuilder : public TargetBuilder {
public:
  CodeBuilder(MLIRContext *context, const Machine &machine)
      : TargetBuilder(UnknownLoc::get(context), context), machine(machine) {}

  Type pointerType() { return LLVM::LLVMPointerType::get(getContext()); }
  Value index(int64_t number) { return integer(getI64Type(), number); }
  /// 0, 1, 2, …
  Value iota(int64_t lanes);
  /// The mask of the first `count` lanes; null if that is all of them.
  Value firstLanes(int64_t count, int64_t lanes);

  Value add(Value lhs, Value rhs) { return binary<arith::AddIOp>(lhs, rhs); }
  Value sub(Value lhs, Value rhs) { return binary<arith::SubIOp>(lhs, rhs); }
  Value mul(Value lhs, int64_t rhs) { return binary<arith::MulIOp>(lhs, index(rhs)); }
  Value min(Value lhs, Value rhs) { return binary<arith::MinSIOp>(lhs, rhs); }
  Value max(Value lhs, Value rhs) { return binary<arith::MaxSIOp>(lhs, rhs); }
  Value alignUp(Value count, int64_t multiple) {
    return mul(floorDivide(add(count, index(multiple - 1)), multiple, /*mayBeNegative=*/false),
               multiple);
  }
  Value combineLanes(kernel::Combiner combiner, Value vector);
  /// A step of a dot product. A factor may be a scalar.
  Value multiplyAdd(Value lhs, Value rhs, Value sum);
  /// Broadcasts a factor that was just loaded, for an instruction that takes it as `operand`.
  Value spread(Value factor, int64_t lanes, Type operand = {});
  /// The bits of the nearest `bf16`, at no cost for a value that was loaded as one.
  Value toBf16(Value value);
  /// As many vectors as each has lanes.
  Values transpose(Values rows);

  /// `offset` counts elements. A vector of offsets gives a vector of pointers.
  Value advance(Value pointer, Type element, Value offset);
  /// Readies a pointer at or after a tensor's start for `displace`, which adds a constant that the
  /// loads and stores then take as part of their instructions.
  Value anchor(Value pointer);
  Value displace(Value anchored, Type element, int64_t offset);
  /// From consecutive elements, or from a vector of pointers. Masked-off lanes are zero. A `bf16`
  /// is widened.
  Value load(Value pointer, Type element, int64_t lanes, Value mask = {});
  void store(Value pointer, Value value, Value mask = {});
  /// Into the first cache, or else into the second. The address need not exist.
  void prefetch(Value pointer, bool isSoon);
  /// In the function's frame.
  Value allocate(int64_t bytes);

  /// Puts `body` into a function of its own, so that it has all the registers to itself.
  void callApart(ValueRange arguments, function_ref<void(ValueRange)> body);

  Values loop(Value begin, Value end, int64_t step, ValueRange carried,
              function_ref<Values(Value counter, Values carried)> body);

private:
  const Machine &machine;
  DenseMap<Value, Value> loadedBits;
  int64_t helpers = 0;
};

} // namespace tinyc::compiler::cpu
