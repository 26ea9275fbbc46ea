#include "compiler/graph/BatchAxes.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

static std::optional<BatchAxis> along(int64_t axis, int64_t inner) {
  return BatchAxis{axis, inner};
}
static constexpr std::optional<BatchAxis> nowhere;

/// If `op` moves a tensor's entries towards the end of an axis, as a running sum does, the slice
/// that drops the last ones. No row then depends on a later one.
static SliceOp sliceShiftedBy(Operation *op) {
  auto pad = dyn_cast<PadOp>(op);
  auto slice = pad ? pad.getInput().getDefiningOp<SliceOp>() : SliceOp();
  const bool shifts = slice && slice.getAxis() == pad.getAxis() && slice.getStart() == 0 &&
                      slice.getStep() == 1 && pad.getStep() == 1 &&
                      slice.getInput().getType() == pad.getType();
  return shifts ? slice : SliceOp();
}

std::optional<BatchAxis> BatchAxes::of(Value value) const {
  auto found = axes.find(value);
  return found == axes.end() ? nowhere : found->second;
}

bool BatchAxes::liesAlong(Value value, ArrayRef<int64_t> candidates) const {
  return of(value) && llvm::is_contained(candidates, of(value)->axis);
}

bool BatchAxes::isRowMajor(Value value) const {
  return shapeOf(value)[of(value)->axis] == batch * of(value)->inner;
}

std::optional<unsigned> BatchAxes::loopOver(ContractOp contract, unsigned index, int64_t axis) {
  auto loop = dyn_cast<AffineDimExpr>(contract.getMap(index).getResult(axis));
  return loop ? std::optional(loop.getPosition()) : std::nullopt;
}

BatchAxes::Finding BatchAxes::shared(ValueRange values) const {
  std::optional<BatchAxis> common;
  for (Value value : values) {
    if (common && of(value) && common != of(value))
      return failure();
    common = common ? common : of(value);
  }
  return common;
}

/// For an op that moves elements along `axis`.
BatchAxes::Finding BatchAxes::across(Value input, int64_t axis) const {
  return liesAlong(input, axis) ? Finding(failure()) : of(input);
}

BatchAxes::Finding BatchAxes::without(Value input, ArrayRef<int64_t> dropped) const {
  std::optional<BatchAxis> rows = of(input);
  if (!rows || liesAlong(input, dropped))
    return nowhere;
  return along(rows->axis - llvm::count_if(dropped, [&](int64_t a) { return a < rows->axis; }),
               rows->inner);
}

BatchAxes::Finding BatchAxes::findInReshape(ReshapeOp reshape) const {
  const BatchAxis rows = *of(reshape.getInput());
  int64_t inner = rows.inner * productOf(shapeOf(reshape.getInput()).drop_front(rows.axis + 1));
  ArrayRef<int64_t> shape = reshape.getType().getShape();
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; inner /= shape[axis--]) {
    if (shape[axis] % (inner * batch) == 0)
      return along(axis, inner);
    if (inner % shape[axis] != 0)
      break;
  }
  return failure();
}

BatchAxes::Finding BatchAxes::findInContraction(ContractOp contract) const {
  std::optional<BatchAxis> rows; // Its axis is a loop.
  for (unsigned index : {0, 1}) {
    std::optional<BatchAxis> own = of(contract->getOperand(index));
    if (!own)
      continue;
    std::optional<unsigned> loop = loopOver(contract, index, own->axis);
    if (!loop || (rows && rows != along(*loop, own->inner)))
      return failure();
    rows = along(*loop, own->inner);
  }
  // Summing over the rows is sound if both operands shrink with the batch.
  if (!contract.getMap(2).isFunctionOfDim(rows->axis))
    return of(contract.getLhs()) && of(contract.getRhs()) ? nowhere : Finding(failure());
  for (int64_t axis = 0; axis < rankOf(contract); ++axis)
    if (loopOver(contract, 2, axis) == rows->axis)
      return along(axis, rows->inner);
  return failure();
}

BatchAxes::Finding BatchAxes::find(Operation *op) const {
  if (isa<InputOp>(op))
    return along(0, 1);
  if (auto declared = dyn_cast<BatchAxisOp>(op)) {
    Value input = declared.getInput();
    if (of(input))
      return liesAlong(input, declared.getAxis()) ? of(input) : Finding(failure());
    return along(declared.getAxis(), shapeOf(input)[declared.getAxis()] / batch);
  }
  if (SliceOp slice = sliceShiftedBy(op); slice && liesAlong(slice.getInput(), slice.getAxis()))
    return isRowMajor(slice.getInput()) ? of(slice.getInput()) : Finding(failure());
  if (auto slice = dyn_cast<SliceOp>(op); slice && liesAlong(slice.getInput(), slice.getAxis()) &&
                                          llvm::all_of(op->getUsers(), sliceShiftedBy))
    return nowhere;
  if (isa<CountOp>(op) || llvm::none_of(op->getOperands(), [&](Value v) { return of(v); }))
    return nowhere;

  return llvm::TypeSwitch<Operation *, Finding>(op)
      .Case([&](ReshapeOp reshape) { return findInReshape(reshape); })
      .Case([&](ContractOp contract) { return findInContraction(contract); })
      .Case([&](BroadcastOp broadcast) {
        const BatchAxis rows = *of(broadcast.getInput());
        return along(broadcast.getAxes()[rows.axis], rows.inner);
      })
      .Case<SliceOp, PadOp, UnfoldOp, FoldOp>(
          [&](auto move) { return across(move.getInput(), move.getAxis()); })
      .Case([&](ConcatOp concat) -> Finding {
        auto shrinks = [&](Value input) { return liesAlong(input, concat.getAxis()); };
        if (llvm::any_of(concat.getInputs(), shrinks) && !llvm::all_of(concat.getInputs(), shrinks))
          return failure();
        return shared(concat.getInputs());
      })
      .Case([&](GatherOp gather) -> Finding {
        if (liesAlong(gather.getInput(), gather.getAxis()))
          return failure();
        return shared(gather->getOperands());
      })
      .Case([&](ScatterAddOp scatter) -> Finding {
        if (liesAlong(scatter.getIndex(), scatter.getAxis()) ||
            liesAlong(scatter.getInput(), scatter.getAxis()))
          return failure();
        return shared(scatter->getOperands());
      })
      .Case([&](ReduceOp reduce) -> Finding {
        // A place among the reduced elements must not count the missing rows.
        Value input = reduce.getInput();
        if (reduce.getKind() == ReduceKind::ArgMax && liesAlong(input, reduce.getAxes()) &&
            (!isRowMajor(input) || of(input)->axis != reduce.getAxes().front()))
          return failure();
        return without(input, reduce.getAxes());
      })
      .Case([&](TransformOp transform) -> Finding {
        const int64_t untouched = rankOf(transform) - std::ssize(transform.getMatrices());
        if (of(transform.getInput())->axis >= untouched)
          return failure();
        return of(transform.getInput());
      })
      .Default([&](Operation *) { return shared(op->getOperands()); });
}

LogicalResult BatchAxes::follow(Operation *op) {
  auto record = [&](Value value, std::optional<BatchAxis> rows) {
    if (rows)
      axes[value] = *rows;
  };
  if (llvm::any_of(op->getOperands(), [&](Value operand) { return isLost(operand); })) {
    lost.insert_range(op->getResults());
  } else if (auto grad = dyn_cast<GradOp>(op)) {
    for (auto [gradient, wrt] : llvm::zip(grad.getGradients(), grad.getWrt()))
      record(gradient, of(wrt));
  } else if (auto normalize = dyn_cast<NormalizeOp>(op)) {
    record(normalize.getResult(), of(normalize.getInput()));
    for (Value statistic : {normalize.getMean(), normalize.getVariance()})
      record(statistic, *without(normalize.getInput(), normalize.getAxes()));
  } else if (op->getNumResults() == 1) {
    Finding finding = find(op);
    if (failed(finding)) {
      lost.insert(op->getResult(0));
      return failure();
    }
    record(op->getResult(0), *finding);
  }
  return success();
}

} // namespace tinyc::compiler
