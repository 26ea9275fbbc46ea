#include "dialects/tiny/BatchAxes.h"

#include "dialects/tiny/Locations.h"

using namespace mlir;
using namespace mlir::tiny;

void BatchAxes::follow(Operation *op) {
  if (op->getNumResults() == 0)
    return;
  auto rule = dyn_cast<BatchOpInterface>(op);
  if (llvm::none_of(op->getOperands(), [&](Value operand) { return isLost(operand); }) && rule &&
      succeeded(rule.followBatch(*this)))
    return;
  requireWholeBatches("'" + nodeAt(op->getLoc()) + "' mixes the rows of a batch");
  for (Value result : op->getResults()) {
    axes.erase(result);
    lost.insert(result);
  }
}

void BatchAxes::follow(Block &block) {
  for (Operation &op : block)
    follow(&op);
}

std::optional<BatchAxis> BatchAxes::of(Value value) const {
  auto found = axes.find(value);
  return found == axes.end() ? std::nullopt : std::optional(found->second);
}

bool BatchAxes::liesAlong(Value value, ArrayRef<int64_t> candidates) const {
  return of(value) && llvm::is_contained(candidates, of(value)->axis);
}

bool BatchAxes::isContiguous(Value value) const {
  return shapeOf(value)[of(value)->axis] == size * of(value)->inner;
}

void BatchAxes::set(Value value, std::optional<BatchAxis> axis) {
  if (axis)
    axes[value] = *axis;
}

LogicalResult BatchAxes::share(ValueRange operands, ValueRange results) {
  std::optional<BatchAxis> common;
  for (Value operand : operands) {
    if (isLost(operand) || (common && of(operand) && common != of(operand)))
      return failure();
    common = common ? common : of(operand);
  }
  for (Value result : results)
    set(result, common);
  return success();
}

LogicalResult BatchAxes::shareAcross(ArrayRef<int64_t> moved, ValueRange operands,
                                     ValueRange results) {
  if (llvm::any_of(operands, [&](Value operand) { return liesAlong(operand, moved); }))
    return failure();
  return share(operands, results);
}

std::optional<BatchAxis> BatchAxes::without(Value value, ArrayRef<int64_t> dropped) const {
  std::optional<BatchAxis> own = of(value);
  if (!own || liesAlong(value, dropped))
    return std::nullopt;
  own->axis -= llvm::count_if(dropped, [&](int64_t axis) { return axis < own->axis; });
  return own;
}

void BatchAxes::requireWholeBatches(const Twine &reason) {
  if (wholeBatchesReason.empty())
    wholeBatchesReason = reason.str();
}
