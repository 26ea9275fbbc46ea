// Effects hang on values until now, so that a layer which nothing uses has none.

#include "compiler/graph/Graph.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

static void expandTracks(FunctionOp function) {
  llvm::MapVector<StringRef, Value> latest;
  for (TrackOp track : opsOf<TrackOp>(function)) {
    GraphBuilder b(track);
    Value &value = latest[track.getState()];
    if (!value)
      value = ReadOp::create(b, track.getBody()->getArgument(0).getType(), track.getStateAttr());
    value = applyRule(b, *track.getBody(), value).front();
    replace(track, track.getValue());
  }
  auto b = OpBuilder::atBlockEnd(function.getBody());
  for (auto [state, value] : latest)
    WriteOp::create(b, value.getLoc(), state, value);
}

static std::string messageOf(CheckOp check) {
  const SmallVector<StringRef> inputs = inputsOf(check.getValid());
  if (inputs.empty())
    return check.getMessage().str();
  return llvm::formatv("{0}; it comes from the input{1} '{2}'", check.getMessage(),
                       inputs.size() > 1 ? "s" : "", llvm::join(inputs, "', '"));
}

static void expandChecks(FunctionOp function) {
  for (CheckOp check : opsOf<CheckOp>(function)) {
    GraphBuilder b(check);
    Value valid = check.getValid();
    Value faults = b.select(valid, b.splat(shapeOf(valid), b.getF32Type(), 0), 1);
    ResultOp::create(b, ResultRole::Fault, messageOf(check),
                     b.sum(faults, otherAxes(rankOf(valid), {})));
    replace(check, check.getValue());
  }
}

LogicalResult expandEffects(FunctionOp function, const Settings &) {
  eraseUnusedOps(function);
  expandTracks(function);
  expandChecks(function);
  return success();
}

} // namespace tinyc::compiler
