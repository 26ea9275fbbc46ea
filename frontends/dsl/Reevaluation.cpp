#include "frontends/dsl/Reevaluation.h"

#include "mlir/Transforms/RegionUtils.h"

namespace tinyc::dsl {

static llvm::SmallVector<Value> inputsOf(mlir::Operation *op) {
  llvm::SetVector<Value> inputs(llvm::from_range, op->getOperands());
  mlir::getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return llvm::to_vector(inputs);
}

Value isDue(tiny::GraphBuilder &b, int64_t every) {
  Value step = b.control(tiny::ControlValue::Step);
  return b.compare(tiny::Predicate::Eq, b.remainder(step, b.integer(every)), 0);
}

Value Reevaluation::evaluate(Value original, int64_t every) {
  // A rebound value has no instance of its own, and ends the search.
  auto isRebound = [&](Value value) {
    return latest.contains(value) && !instances.contains(value.getDefiningOp());
  };
  llvm::SetVector<mlir::Operation *> needed;
  if (!isRebound(original))
    needed.insert(original.getDefiningOp());
  for (size_t next = 0; next < needed.size(); ++next)
    for (Value input : inputsOf(needed[next]))
      if (!isRebound(input))
        needed.insert(input.getDefiningOp());
  auto ordered = needed.takeVector();
  llvm::sort(ordered, [](mlir::Operation *a, mlir::Operation *b) { return a->isBeforeInBlock(b); });
  for (mlir::Operation *op : ordered)
    update(op, every);
  return latest.lookup(original);
}

void Reevaluation::update(mlir::Operation *original, int64_t every) {
  const llvm::SmallVector<Value> before = inputsOf(original);
  auto now = llvm::map_to_vector(before, [&](Value input) { return latest.lookup(input); });
  Instance &instance = instances.try_emplace(original, Instance{original, before}).first->second;
  if (instance.inputs != now)
    instance = {trace.clone(original, latest), now};
  latest.map(original->getResults(), instance.op->getResults());
  if (auto track = llvm::dyn_cast<tiny::TrackOp>(instance.op))
    periods[track].insert(every);
}

void Reevaluation::gateTracks() {
  for (auto &[track, own] : periods) {
    if (own.contains(1))
      continue;
    mlir::Block *rule = track.getBody();
    tiny::GraphBuilder b(rule->getTerminator());
    Value counts = b.splat({}, b.getI1Type(), 0), next = rule->getTerminator()->getOperand(0);
    for (int64_t every : own)
      counts = b.either(counts, isDue(b, every));
    rule->getTerminator()->setOperand(0, b.select(counts, next, rule->getArgument(0)));
  }
}

} // namespace tinyc::dsl
