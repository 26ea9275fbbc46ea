// A NaN in an output shows. One that an argmax or a comparison has turned into a class does not, so
// prediction counts those for the runtime.

#include "compiler/graph/Graph.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

/// Whether `op` makes integers or truth values from floats. `x != x` asks for NaN, and hides none.
static bool decides(Operation *op) {
  return isa<ReduceOp, CompareOp, CastOp, ArgSortOp>(op) && elementOf(op->getOperand(0)).isF32() &&
         !elementOf(op->getResult(0)).isF32() &&
         !(isa<CompareOp>(op) && llvm::all_equal(op->getOperands()));
}

/// A choice between computed floats, as in a leaky ReLU or under a mask, passes on what counts.
static OperandRange carriersOf(Operation *op) {
  auto select = dyn_cast<SelectOp>(op);
  const bool carriesFloats = select && elementOf(select).isF32() &&
                             !(splatOf(select.getOnTrue()) && splatOf(select.getOnFalse()));
  return op->getOperands().drop_front(carriesFloats);
}

LogicalResult countHiddenNans(FunctionOp function, const Settings &) {
  if (function.getKind() != FunctionKind::Predict)
    return success();
  SetVector<Operation *> reached;
  for (auto result : function.getOps<ResultOp>())
    if (result.getRole() == ResultRole::Output)
      reached.insert(result.getValue().getDefiningOp());
  SetVector<Value> decided;
  for (size_t next = 0; next < reached.size(); ++next)
    for (Operation *op = reached[next]; Value operand : carriersOf(op)) {
      if (decides(op) && !inputsOf(operand).empty())
        decided.insert(operand);
      reached.insert(operand.getDefiningOp());
    }

  Value total;
  for (Value x : decided) {
    GraphBuilder b(x.getLoc(), function.getBody(), function.getBody()->end());
    Value nans = b.convert(b.compare(Predicate::Ne, x, x), b.getF32Type());
    nans = b.sum(nans, otherAxes(rankOf(x), {}));
    total = total ? b.add(total, nans) : nans;
    if (x == decided.back())
      ResultOp::create(b, ResultRole::HiddenNans, "hidden NaNs", total);
  }
  return success();
}

} // namespace tinyc::compiler
