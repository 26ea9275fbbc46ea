// Which row a step fetches is a function of the seed, the step and the row's place in it, so a
// sampler has no state to save.

#include "compiler/graph/Graph.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

/// Front ends hash their streams from names; this one is the sampler's.
static constexpr int64_t samplerStream = -1;

static Value sample(GraphBuilder &b, FunctionOp function, Value places) {
  ModelOp model = modelOf(function);
  Value offset = b.control(ControlValue::RowOffset), rows = b.control(ControlValue::BoundRows);
  if (model.getSampler() == Sampler::Random)
    return b.remainder(RandomOp::create(b, places.getType(), offset, samplerStream), rows);

  Value step = b.control(ControlValue::Step), perEpoch = b.control(ControlValue::StepsPerEpoch);
  Value rowsPerStep = b.integer(sizeOf(places) * model.getAccumulate());
  if (function.getDistributed())
    rowsPerStep = b.mul(rowsPerStep, b.control(ControlValue::Ranks));
  Value inEpoch = b.add(places, b.add(b.mul(b.remainder(step, perEpoch), rowsPerStep), offset));
  if (model.getSampler() == Sampler::Sequential)
    return inEpoch;
  return ShuffleOp::create(b, places.getType(), inEpoch, rows, b.div(step, perEpoch));
}

static Value pickRows(GraphBuilder &b, FunctionOp function) {
  Value places = b.iota(function.getBatch(), 0, b.getI64Type());
  Value last = b.sub(b.control(ControlValue::ValidRows), b.integer(1));
  Value inBatch = b.binary(BinaryKind::Min, places, last);
  Value inOrder = b.add(inBatch, b.control(ControlValue::FirstRow));
  if (function.getKind() != FunctionKind::Step && function.getKind() != FunctionKind::Count)
    return inOrder;
  return b.select(b.compare(Predicate::Ne, b.control(ControlValue::Sample), 0),
                  sample(b, function, places), inOrder);
}

LogicalResult sampleRows(FunctionOp function, const Settings &) {
  Value numbers;
  for (InputOp input : opsOf<InputOp>(function)) {
    GraphBuilder b(input);
    if (!numbers)
      numbers = pickRows(b, function);
    Shape shape(shapeOf(input));
    shape[0] = ShapedType::kDynamic;
    Value rows = RowsOp::create(b, input.getType().clone(shape), input.getInputNameAttr());
    replace(input, FetchOp::create(b, input.getType(), rows, numbers).getResult());
  }
  return success();
}

} // namespace tinyc::compiler
