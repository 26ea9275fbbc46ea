// Effects hang on values until now, so that a layer which nothing uses has none.

#include "compiler/graph/Graph.h"
#include "dialects/tiny/Scan.h"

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

namespace {

/// A check, once its value has been passed on.
struct Condition {
  Value valid;
  StringAttr message;
  Location location;
};

/// The conditions of a loop are stacked, and so checked after it.
SmallVector<Condition> takeChecks(Block &block) {
  SmallVector<Condition> conditions;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (auto scan = dyn_cast<ScanOp>(op)) {
      const SmallVector<Condition> inner = takeChecks(*scan.getBody());
      scan = stackAlso(scan, llvm::map_to_vector(inner, std::mem_fn(&Condition::valid)));
      for (auto [own, stack] : llvm::zip(inner, scan.getResults().take_back(inner.size())))
        conditions.push_back({stack, own.message, own.location});
    } else if (auto check = dyn_cast<CheckOp>(op)) {
      conditions.push_back({check.getValid(), check.getMessageAttr(), check.getLoc()});
      replace(check, check.getValue());
    }
  }
  return conditions;
}

std::string messageOf(const Condition &condition) {
  const SmallVector<StringRef> inputs = inputsOf(condition.valid);
  if (inputs.empty())
    return condition.message.str();
  return llvm::formatv("{0}; it comes from the input{1} '{2}'", condition.message.getValue(),
                       inputs.size() > 1 ? "s" : "", llvm::join(inputs, "', '"));
}

void expandChecks(FunctionOp function) {
  for (const Condition &condition : takeChecks(*function.getBody())) {
    Value valid = condition.valid;
    GraphBuilder b(condition.location, function.getContext());
    b.setInsertionPointAfterValue(valid);
    Value faults = b.select(valid, b.splat(shapeOf(valid), b.getF32Type(), 0), 1);
    ResultOp::create(b, ResultRole::Fault, messageOf(condition),
                     b.sum(faults, otherAxes(rankOf(valid), {})));
  }
}

} // namespace

LogicalResult expandEffects(FunctionOp function, const Settings &) {
  eraseUnusedOps(function);
  expandTracks(function);
  expandChecks(function);
  return success();
}

} // namespace tinyc::compiler
