#include "dialects/kernel/Kernel.h"

using namespace mlir;
using namespace mlir::kernel;

void NestOp::build(OpBuilder &builder, OperationState &state, TypeRange results,
                   ArrayRef<int64_t> parallel, ArrayRef<int64_t> reducing) {
  auto &properties = state.getOrAddProperties<Properties>();
  properties.parallel = builder.getDenseI64ArrayAttr(parallel);
  properties.reducing = builder.getDenseI64ArrayAttr(reducing);
  state.addTypes(results);
  state.addRegion()->emplaceBlock();
}

SmallVector<int64_t> NestOp::getExtents() {
  SmallVector<int64_t> extents(getParallel());
  llvm::append_range(extents, getReducing());
  return extents;
}

static LogicalResult verifySchedule(NestOp nest, ScheduleAttr schedule) {
  SmallVector<int64_t> extents = nest.getExtents(), steps = extents;
  for (Level level : llvm::concat<const Level>(schedule.getTasks(), schedule.getLevels())) {
    if (level.loop >= steps.size() || level.step < 1)
      return nest.emitOpError() << "has no loop " << level.loop << " to walk by " << level.step;
    int64_t outer = steps[level.loop];
    if (outer < extents[level.loop] && outer % level.step != 0)
      return nest.emitOpError() << "walks blocks of " << outer << " of loop " << level.loop
                                << " by " << level.step;
    steps[level.loop] = level.step;
  }
  for (Level level : schedule.getTasks())
    if (nest.isReducing(level.loop))
      return nest.emitOpError("divides the reducing loop ") << level.loop << " among tasks";
  for (auto [loop, step] : llvm::enumerate(steps))
    if (step != 1 && loop != schedule.getVector() && loop != schedule.getRows())
      return nest.emitOpError() << "leaves loop " << loop << " in steps of " << step;
  return success();
}

LogicalResult NestOp::verifyRegions() {
  SmallVector<bool> isStored(getNumResults());
  for (auto store : getOps<StoreOp>())
    isStored[store.getTarget()] = true;
  if (getOps<ScatterOp>().empty() && llvm::is_contained(isStored, false))
    return emitOpError("never stores to one of its results");
  if (std::optional<ArrayAttr> places = getPlaces(); places && places->size() != getNumResults())
    return emitOpError() << "has " << places->size() << " places for " << getNumResults()
                         << " results";
  return getScheduleAttr() ? verifySchedule(*this, getScheduleAttr()) : success();
}

LogicalResult LaunchOp::verifyRegions() {
  Type i64 = IntegerType::get(getContext(), 64);
  if (getBody()->getArgumentTypes() != TypeRange{i64, i64})
    return emitOpError("needs the task and the slice as 'i64' arguments");
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  if (!yield || yield.getOperandTypes() != getResultTypes())
    return emitOpError("does not yield its results' types");
  for (Operation &op : getBody()->without_terminator()) {
    auto nest = dyn_cast<NestOp>(op);
    if (!nest)
      return emitOpError("holds only nests, not ") << op.getName();
    if (nest.getScheduleAttr() && !nest.getScheduleAttr().getTasks().empty())
      return emitOpError("holds a nest with tasks of its own");
  }
  return success();
}

LogicalResult StartAllReduceOp::verify() {
  if (getInputs().empty() || !getBucket().hasOneUse())
    return emitOpError("needs at least one tensor, and exactly one wait");
  return success();
}

LogicalResult WaitAllReduceOp::verify() {
  if (!getStart() || getStart().getInputs().getTypes() != getSums().getTypes())
    return emitOpError("does not give the types that its bucket was started with");
  if (std::optional<ArrayAttr> places = getPlaces(); places && places->size() != getNumResults())
    return emitOpError() << "has " << places->size() << " places for " << getNumResults()
                         << " results";
  return success();
}

static LogicalResult verifyMap(MappedOpInterface op, int64_t results) {
  AffineMap map = op.getMap();
  unsigned loops = cast<NestOp>(op->getParentOp()).getNumLoops();
  if (map.getNumDims() != loops || map.getNumSymbols() != op.getSymbols().size() ||
      map.getNumResults() != results)
    return op.emitOpError() << "needs a map from " << loops << " loops and "
                            << op.getSymbols().size() << " symbols to " << results << " values";
  return success();
}

LogicalResult LoadOp::verify() { return verifyMap(*this, getTensor().getType().getRank()); }
LogicalResult IndexOp::verify() { return verifyMap(*this, 1); }
LogicalResult WithinOp::verify() { return verifyMap(*this, 1); }
LogicalResult AttentionOp::verify() { return verifyMap(*this, 4); }

LogicalResult StoreOp::verify() {
  NestOp nest = getParentOp();
  if (getTarget() >= nest.getNumResults())
    return emitOpError("stores to result ") << getTarget() << " of " << nest.getNumResults();
  auto type = cast<ShapedType>(nest.getResult(getTarget()).getType());
  if (scalarOf(type) != getValue().getType())
    return emitOpError() << "stores " << getValue().getType() << " to " << type;
  for (unsigned loop = nest.getParallel().size(); loop < nest.getNumLoops(); ++loop)
    if (getMap().isFunctionOfDim(loop))
      return emitOpError("depends on the reducing loop ") << loop;
  return verifyMap(*this, type.getRank());
}

LogicalResult ScatterOp::verify() {
  NestOp nest = getParentOp();
  int64_t rank = nest.getNumResults() == 1 ? cast<ShapedType>(nest.getType(0)).getRank() : 0;
  if (getAxis() < 0 || getAxis() >= rank)
    return emitOpError("needs a nest with one result that has axis ") << getAxis();
  return verifyMap(*this, rank);
}
