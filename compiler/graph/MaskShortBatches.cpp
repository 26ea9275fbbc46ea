// A short batch's missing rows repeat its last one. Wherever rows meet, those are replaced by the
// reduction's identity, with a select, since they may be infinite. This runs before autodiff, so
// that gradients inherit the masks.

#include "compiler/graph/BatchAxes.h"

using namespace mlir::tiny;

namespace tinyc::compiler {
namespace {

class Masker {
public:
  explicit Masker(FunctionOp function)
      : function(function), batch(function.getBatch()), rows(batch) {}

  void run() {
    for (Operation *op = &function.getBody()->front(); op; op = op->getNextNode()) {
      if (auto normalize = dyn_cast<NormalizeOp>(op);
          normalize && rows.liesAlong(normalize.getInput(), normalize.getAxes()))
        op = spellOut(normalize);
      if (succeeded(rows.follow(op)))
        mask(op);
      else if (!function.getWholeBatches())
        function.setWholeBatches(
            llvm::formatv("'{0}' mixes the rows of a batch", nodeAt(op->getLoc())).str());
    }
  }

  /// Whether `output` is joined along its first axis, as far as can be told.
  bool followsBatch(Value output) const {
    if (rankOf(output) == 0 || shapeOf(output)[0] % batch != 0)
      return false;
    return batch == 1 || rows.isLost(output) ||
           (rows.liesAlong(output, 0) && rows.isRowMajor(output));
  }

private:
  /// Returns the first of the new ops, which are then masked like any others.
  static Operation *spellOut(NormalizeOp op) {
    Operation *before = op->getPrevNode();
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
    return before->getNextNode();
  }

  void fillMissingRows(OpOperand &operand, double fill) {
    GraphBuilder b(operand.getOwner());
    Value value = operand.get();
    auto [axis, inner] = *rows.of(value);
    Value entry = b.div(b.iota(shapeOf(value)[axis], 0, b.getI64Type()), b.integer(inner));
    Value row = b.remainder(entry, b.integer(batch));
    Value exists = b.compare(Predicate::Lt, row, b.control(ControlValue::ValidRows));
    operand.set(b.select(b.broadcast(exists, shapeOf(value), axis), value, fill));
  }

  void recount(CountOp count) {
    GraphBuilder b(count);
    const int64_t perRow = productOf(pickAxes(shapeOf(count.getInput()), count.getAxes())) / batch;
    Value elements = b.mul(b.control(ControlValue::ValidRows), b.integer(perRow));
    count.replaceAllUsesWith(b.convert(elements, b.getF32Type()));
  }

  void mask(Operation *op) {
    if (auto reduce = dyn_cast<ReduceOp>(op)) {
      if (rows.liesAlong(reduce.getInput(), reduce.getAxes()))
        fillMissingRows(reduce.getInputMutable(), identityOf(combinerOf(reduce.getKind())));
    } else if (auto softmax = dyn_cast<SoftmaxOp>(op)) {
      if (rows.liesAlong(softmax.getInput(), softmax.getAxis()))
        fillMissingRows(softmax.getInputMutable(), identityOf(kernel::Combiner::Max));
    } else if (auto count = dyn_cast<CountOp>(op)) {
      if (rows.liesAlong(count.getInput(), count.getAxes()))
        recount(count);
    } else if (auto contract = dyn_cast<ContractOp>(op); contract && !rows.of(contract)) {
      for (OpOperand &operand : op->getOpOperands())
        if (rows.of(operand.get()))
          fillMissingRows(operand, 0);
    }
  }

  FunctionOp function;
  int64_t batch;
  BatchAxes rows;
};

} // namespace

LogicalResult maskShortBatches(FunctionOp function, const Settings &) {
  if (!llvm::is_contained({FunctionKind::Evaluate, FunctionKind::Predict, FunctionKind::Moments},
                          function.getKind()) ||
      function.getBody()->empty())
    return success();
  Masker masker(function);
  if (function.getBatch() > 1)
    masker.run();
  for (auto result : function.getOps<ResultOp>()) {
    Value value = result.getValue();
    if (result.getRole() != ResultRole::Output || inputsOf(value).empty())
      continue;
    if (!masker.followsBatch(value))
      return emitError(result.getLoc())
             << "the output '" << result.getResultName() << "' has the shape [" << shapeOf(value)
             << "], whose first axis does not follow the batch, so batches cannot be joined";
    result.setPerRow(shapeOf(value)[0] / function.getBatch());
  }
  eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler
