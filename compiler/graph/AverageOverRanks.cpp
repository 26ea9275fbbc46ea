// Ranks differ only in their rows, and in the random numbers and the accumulators that go with
// those. What follows from none of them, or only through an all-reduce, is equal already: an update
// from averaged gradients, a counter, the statistics of a synchronised batch norm.

#include "compiler/graph/Graph.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

/// Of an integer, the change is averaged, which unlike the value fits an `f32`.
static Value averageState(GraphBuilder &b, WriteOp write) {
  Value value = write.getValue();
  if (elementOf(value).isF32())
    return b.meanOverRanks(value, write.getStateAttr());
  Value old = b.convert(ReadOp::create(b, value.getType(), write.getStateAttr()), b.getI64Type());
  Value change = b.convert(b.sub(b.convert(value, b.getI64Type()), old), b.getF32Type());
  return b.convert(b.add(old, b.convert(b.meanOverRanks(change), b.getI64Type())),
                   elementOf(value));
}

LogicalResult averageOverRanks(FunctionOp function, const Settings &) {
  if (!function.getDistributed())
    return success();
  const SymbolTable symbols(function.getParentOp());
  auto accumulates = [&](auto access) {
    return symbols.lookup<StateOp>(access.getState()).getKind() == StateKind::Accumulator;
  };
  DenseSet<Value> differing;
  auto differs = [&](Operation *op) {
    return llvm::TypeSwitch<Operation *, bool>(op)
        .Case([](InputOp) { return true; })
        .Case([](AllReduceOp) { return false; })
        .Case<ReadOp>(accumulates)
        .Case([](ControlOp control) {
          return llvm::is_contained({ControlValue::RowOffset, ControlValue::FirstRow},
                                    control.getValue());
        })
        .Default([&](Operation *) {
          return !isa<CountOp>(op) && llvm::any_of(op->getOperands(), [&](Value operand) {
            return differing.contains(operand);
          });
        });
  };

  for (Operation &op : *function.getBody()) {
    if (!differs(&op))
      continue;
    differing.insert_range(op.getResults());
    GraphBuilder b(&op);
    if (auto result = dyn_cast<ResultOp>(op); result && elementOf(result.getValue()).isF32())
      result.getValueMutable().set(b.meanOverRanks(result.getValue()));
    else if (auto write = dyn_cast<WriteOp>(op); write && !accumulates(write))
      write.getValueMutable().set(averageState(b, write));
  }
  return success();
}

} // namespace tinyc::compiler
