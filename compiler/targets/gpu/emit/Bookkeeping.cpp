#include "compiler/targets/gpu/emit/Bookkeeping.h"

#include "runtime/GpuAbi.h"

using namespace mlir::tiny;

namespace tinyc::compiler::gpu {

static bool isChecked(ResultOp result) {
  return result.getRole() == ResultRole::Fault ||
         (result.getRole() == ResultRole::Loss &&
          result->getParentOfType<FunctionOp>().getKind() == FunctionKind::Step);
}

static bool endsUpdate(FunctionOp function) {
  auto updates = [](FunctionOp other) { return other.getKind() == FunctionKind::Update; };
  return updates(function) || (function.getKind() == FunctionKind::Step &&
                               llvm::none_of(function->getBlock()->getOps<FunctionOp>(), updates));
}

Value isHealthy(Builder &b, const Target &target, Arguments &arguments) {
  Value failed =
      target.load(b, b.getI64Type(), arguments.controlField(offsetof(abi::GpuControl, failed)));
  return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, failed, b.i64(0));
}

bool needsCheck(FunctionOp function) {
  return llvm::any_of(function.getOps<ResultOp>(), isChecked);
}

void emitCheck(Builder &b, const Target &target, Arguments &arguments, FunctionOp function) {
  // By the bits, which a driver cannot assume to be those of a finite number.
  constexpr int64_t magnitudeBits = 0x7FFFFFFF, infinity = 0x7F800000;
  Value fails = b.integer(b.getI1Type(), 0);
  for (ResultOp result : llvm::make_filter_range(function.getOps<ResultOp>(), isChecked)) {
    Value bits = target.load(b, b.getI32Type(), arguments.addressOf(result.getValue()));
    Value magnitude = arith::AndIOp::create(b, bits, b.i32(magnitudeBits));
    Value least = b.i32(result.getRole() == ResultRole::Fault ? 1 : infinity);
    fails = b.createOrFold<arith::OrIOp>(
        arith::CmpIOp::create(b, arith::CmpIPredicate::uge, magnitude, least), fails);
  }
  Value flag = arguments.controlField(offsetof(abi::GpuControl, failed));
  b.when(fails, [&] { target.store(b, b.i64(1), flag); });
}

void emitFinish(Builder &b, const Target &target, Arguments &arguments, FunctionOp function) {
  Value counter = arguments.controlField(offsetof(abi::GpuControl, logged));
  Value log =
      target.load(b, b.getI64Type(), arguments.controlField(offsetof(abi::GpuControl, log)));
  AffineExpr logged = b.symbol(target.load(b, b.getI64Type(), counter));
  for (ResultOp result : function.getOps<ResultOp>()) {
    if (result.getRole() == ResultRole::Output || result.getRole() == ResultRole::Moments)
      continue;
    Value bits = target.load(b, b.getI32Type(), arguments.addressOf(result.getValue()));
    Value offset = b.evaluate(logged % abi::logCapacity * sizeof(float), b.getI64Type());
    target.store(b, bits, arith::AddIOp::create(b, log, offset));
    logged = logged + 1;
  }
  target.store(b, b.evaluate(logged), counter);
  if (!endsUpdate(function))
    return;
  Value step = arguments.controlField(offsetof(abi::Control, step));
  b.when(isHealthy(b, target, arguments), [&] {
    target.store(b, b.evaluate(b.symbol(target.load(b, b.getI64Type(), step)) + 1), step);
  });
}

} // namespace tinyc::compiler::gpu
