// How each op carries the batch axis from its operands to its results.

#include "dialects/tiny/BatchAxes.h"

using namespace mlir;
using namespace mlir::tiny;

LogicalResult tiny::followElementwise(Operation *op, BatchAxes &batch) {
  return batch.share(op->getOperands(), op->getResults());
}

LogicalResult InputOp::followBatch(BatchAxes &batch) {
  batch.set(*this, BatchAxis{0, 1});
  return success();
}

LogicalResult BatchAxisOp::followBatch(BatchAxes &batch) {
  if (batch.of(getInput()) && !batch.liesAlong(getInput(), getAxis()))
    return failure();
  const BatchAxis declared{getAxis(), getType().getDimSize(getAxis()) / batch.size};
  batch.set(*this, batch.of(getInput()).value_or(declared));
  return success();
}

LogicalResult WholeBatchesOp::followBatch(BatchAxes &batch) {
  batch.requireWholeBatches(getReason());
  return followElementwise(*this, batch);
}

LogicalResult CountOp::followBatch(BatchAxes &) { return success(); }

LogicalResult GradOp::followBatch(BatchAxes &batch) {
  for (auto [gradient, wrt] : llvm::zip(getGradients(), getWrt()))
    batch.set(gradient, batch.of(wrt));
  return success();
}

//===-- Views -----------------------------------------------------------------------------===//

LogicalResult ReshapeOp::followBatch(BatchAxes &batch) {
  const std::optional<BatchAxis> own = batch.of(getInput());
  if (!own)
    return success();
  int64_t inner = own->inner * llvm::product_of(shapeOf(getInput()).drop_front(own->axis + 1));
  ArrayRef<int64_t> shape = getType().getShape();
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; inner /= shape[axis--]) {
    if (shape[axis] % (inner * batch.size) == 0) {
      batch.set(*this, BatchAxis{axis, inner});
      return success();
    }
    if (inner % shape[axis] != 0)
      break;
  }
  return failure();
}

LogicalResult BroadcastOp::followBatch(BatchAxes &batch) {
  if (const std::optional<BatchAxis> own = batch.of(getInput()))
    batch.set(*this, BatchAxis{getAxes()[own->axis], own->inner});
  return success();
}

/// If `op` moves a tensor's entries towards the end of an axis, as a running sum does, the slice
/// that drops the last ones. No example then depends on a later one.
static SliceOp sliceShiftedBy(Operation *op) {
  auto pad = dyn_cast<PadOp>(op);
  auto slice = pad ? pad.getInput().getDefiningOp<SliceOp>() : SliceOp();
  const bool shifts = slice && slice.getAxis() == pad.getAxis() && slice.getStart() == 0 &&
                      slice.getStep() == 1 && pad.getStep() == 1 &&
                      slice.getInput().getType() == pad.getType();
  return shifts ? slice : SliceOp();
}

LogicalResult SliceOp::followBatch(BatchAxes &batch) {
  if (batch.liesAlong(getInput(), getAxis()))
    return success(llvm::all_of((*this)->getUsers(), sliceShiftedBy));
  return followElementwise(*this, batch);
}

LogicalResult PadOp::followBatch(BatchAxes &batch) {
  if (SliceOp slice = sliceShiftedBy(*this); slice && batch.liesAlong(slice.getInput(), getAxis()))
    return batch.isContiguous(slice.getInput()) ? batch.share(slice.getInput(), getResult())
                                                : failure();
  return batch.shareAcross(getAxis(), getInput(), getResult());
}

LogicalResult ConcatOp::followBatch(BatchAxes &batch) {
  auto shrinks = [&](Value input) { return batch.liesAlong(input, getAxis()); };
  if (llvm::any_of(getInputs(), shrinks) && !llvm::all_of(getInputs(), shrinks))
    return failure();
  return followElementwise(*this, batch);
}

LogicalResult UnfoldOp::followBatch(BatchAxes &batch) {
  return batch.shareAcross(getAxis(), getInput(), getResult());
}

LogicalResult FoldOp::followBatch(BatchAxes &batch) {
  return batch.shareAcross(getAxis(), getInput(), getResult());
}

//===-- Indexing --------------------------------------------------------------------------===//

LogicalResult GatherOp::followBatch(BatchAxes &batch) {
  return batch.liesAlong(getInput(), getAxis()) ? failure() : followElementwise(*this, batch);
}

LogicalResult ScatterOp::followBatch(BatchAxes &batch) {
  return batch.shareAcross(getAxis(), getOperands(), getResult());
}

LogicalResult ArgSortOp::followBatch(BatchAxes &batch) {
  return batch.shareAcross(rankOf(getInput()) - 1, getInput(), getResult());
}

//===-- Reductions ------------------------------------------------------------------------===//

LogicalResult ReduceOp::followBatch(BatchAxes &batch) {
  Value input = getInput();
  batch.set(*this, batch.without(input, getAxes()));
  if (!batch.liesAlong(input, getAxes()))
    return success();
  batch.masks[&getInputMutable()] = identityOf(getKind());
  // A place among the reduced elements must not count the missing examples.
  return success(getKind() != ReduceKind::ArgMax ||
                 (batch.isContiguous(input) && batch.of(input)->axis == getAxes().front()));
}

LogicalResult ContractOp::followBatch(BatchAxes &batch) {
  std::optional<BatchAxis> common; // Its axis is a loop.
  for (unsigned index : {0, 1}) {
    const std::optional<BatchAxis> own = batch.of(getOperand(index));
    if (!own)
      continue;
    auto loop = dyn_cast<AffineDimExpr>(getMap(index).getResult(own->axis));
    if (!loop || (common && common != BatchAxis{loop.getPosition(), own->inner}))
      return failure();
    common = {loop.getPosition(), own->inner};
  }
  if (!common)
    return success();
  if (std::optional<unsigned> axis =
          getMap(2).getResultPosition(getAffineDimExpr(common->axis, getContext()))) {
    batch.set(*this, BatchAxis{*axis, common->inner});
    return success();
  }
  // Summing over the examples is sound if both operands shrink with the batch.
  if (getMap(2).isFunctionOfDim(common->axis) || !batch.of(getLhs()) || !batch.of(getRhs()))
    return failure();
  batch.masks[&getLhsMutable()] = 0;
  batch.masks[&getRhsMutable()] = 0;
  return success();
}

LogicalResult TransformOp::followBatch(BatchAxes &batch) {
  const int64_t rank = rankOf(getInput());
  const auto transformed =
      llvm::to_vector(llvm::seq<int64_t>(rank - std::ssize(getMatrices()), rank));
  return batch.shareAcross(transformed, getInput(), getResult());
}

LogicalResult SoftmaxOp::followBatch(BatchAxes &batch) {
  if (batch.liesAlong(getInput(), getAxis()))
    batch.masks[&getInputMutable()] = -INFINITY;
  return followElementwise(*this, batch);
}

/// No one value hides an example from both statistics, so whoever masks must spell the op out.
LogicalResult NormalizeOp::followBatch(BatchAxes &batch) {
  for (Value statistic : {getMean(), getVariance()})
    batch.set(statistic, batch.without(getInput(), getAxes()));
  return batch.share(getInput(), getResult());
}

LogicalResult AttentionOp::followBatch(BatchAxes &batch) {
  const int64_t last = rankOf(getQuery()) - 1;
  // Queries are independent of each other, so the examples may also be those.
  if (batch.liesAlong(getKey(), last - 1) || batch.liesAlong(getValue(), last - 1))
    return failure();
  return batch.shareAcross(last, getOperands(), getResults());
}

/// A carry may start without a batch axis and gain one, so the body is followed until none does.
LogicalResult ScanOp::followBatch(BatchAxes &batch) {
  for (auto [operand, argument] : llvm::zip(getOperands(), getBody()->getArguments())) {
    const bool isSequence = llvm::is_contained(getEntryArguments(), argument);
    if (isSequence && batch.liesAlong(operand, 0))
      return failure();
    batch.set(argument, isSequence ? batch.without(operand, 0) : batch.of(operand));
  }
  for (bool hasGained = true; std::exchange(hasGained, false);) {
    batch.follow(*getBody());
    for (auto [carry, next, final] :
         llvm::zip(getCarryArguments(), getNextCarries(), getFinals())) {
      hasGained |= !batch.of(carry) && batch.of(next);
      if (failed(batch.share({carry, next}, {carry, final})))
        return failure();
    }
  }
  for (auto [value, stack] : llvm::zip(getStackedValues(), getStacks())) {
    if (batch.isLost(value))
      return failure();
    if (const std::optional<BatchAxis> own = batch.of(value))
      batch.set(stack, BatchAxis{own->axis + 1, own->inner});
  }
  return success();
}
