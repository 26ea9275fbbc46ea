// A short batch's missing examples repeat its last one. Wherever examples meet, those are replaced
// by the reduction's identity, with a select, since they may be infinite. This runs before
// autodiff, so that gradients inherit the masks.

#include "compiler/graph/Graph.h"
#include "dialects/tiny/BatchAxes.h"

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

void spellOut(NormalizeOp op) {
  GraphBuilder b(op);
  Value x = op.getInput();
  ArrayRef<int64_t> shape = shapeOf(x), axes = op.getAxes();
  Value mean = b.mean(x, axes);
  // A second pass recovers what the first sum lost to rounding.
  mean = b.add(mean, b.mean(b.sub(x, b.unreduce(mean, shape, axes)), axes));
  Value centred = b.sub(x, b.unreduce(mean, shape, axes));
  Value variance = b.mean(b.mul(centred, centred), axes);
  Value scale = b.unary(UnaryKind::Rsqrt, b.add(variance, op.getEps().convertToDouble()));
  replace(op, {b.mul(centred, b.unreduce(scale, shape, axes)), mean, variance});
}

void spellOutBatchStatistics(FunctionOp function) {
  BatchAxes batch(function.getBatch());
  batch.follow(*function.getBody());
  SmallVector<NormalizeOp> found;
  function.walk([&](NormalizeOp op) {
    if (batch.liesAlong(op.getInput(), op.getAxes()))
      found.push_back(op);
  });
  llvm::for_each(found, spellOut);
}

void fillMissingExamples(const BatchAxes &batch, OpOperand &operand, double fill) {
  GraphBuilder b(operand.getOwner());
  Value value = operand.get();
  auto [axis, inner] = *batch.of(value);
  Value entry = b.div(b.iota(shapeOf(value)[axis], 0, b.getI64Type()), b.integer(inner));
  Value example = b.remainder(entry, b.integer(batch.size));
  Value exists = b.compare(Predicate::Lt, example, b.control(ControlValue::ValidRows));
  operand.set(b.select(b.broadcast(exists, shapeOf(value), axis), value, fill));
}

void recount(const BatchAxes &batch, CountOp count) {
  GraphBuilder b(count);
  const int64_t all = productOf(pickAxes(shapeOf(count.getInput()), count.getAxes()));
  Value elements = b.mul(b.control(ControlValue::ValidRows), b.integer(all / batch.size));
  count.replaceAllUsesWith(b.convert(elements, b.getF32Type()));
}

/// Whether `output` is joined along its first axis, as far as can be told.
bool followsBatch(const BatchAxes &batch, Value output) {
  if (rankOf(output) == 0 || shapeOf(output)[0] % batch.size != 0)
    return false;
  return batch.size == 1 || batch.isLost(output) ||
         (batch.liesAlong(output, 0) && batch.isContiguous(output));
}

} // namespace

LogicalResult maskShortBatches(FunctionOp function, const Settings &) {
  if (!llvm::is_contained({FunctionKind::Evaluate, FunctionKind::Predict, FunctionKind::Moments},
                          function.getKind()))
    return success();
  BatchAxes batch(function.getBatch());
  if (batch.size > 1) {
    spellOutBatchStatistics(function);
    batch.follow(*function.getBody());
  }
  if (!batch.wholeBatchesReason.empty())
    function.setWholeBatches(batch.wholeBatchesReason);
  for (auto result : function.getOps<ResultOp>()) {
    Value value = result.getValue();
    if (result.getRole() != ResultRole::Output || inputsOf(value).empty())
      continue;
    if (!followsBatch(batch, value))
      return emitError(result.getLoc())
             << "the output '" << result.getResultName() << "' has the shape [" << shapeOf(value)
             << "], whose first axis does not follow the batch, so batches cannot be joined";
    result.setPerRow(shapeOf(value)[0] / batch.size);
  }

  for (auto [operand, fill] : batch.masks)
    fillMissingExamples(batch, *operand, fill);
  function.walk([&](CountOp count) {
    if (batch.liesAlong(count.getInput(), count.getAxes()))
      recount(batch, count);
  });
  eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler
