// Group norm on channels-last data has an innermost loop of a few channels, too short for a vector.
// Only the small tensors of statistics keep it from joining the loop over the groups. So a sum is
// made per channel first, and a statistic is repeated for each of its channels.

#include "compiler/nest/Partials.h"
#include "compiler/nest/Strides.h"

using namespace mlir::kernel;

namespace tinyc::compiler {
namespace {

constexpr int64_t worthwhilePoints = 1 << 14, smallShare = 8;

/// The two loops that stride least.
struct InnerLoops {
  unsigned outer, inner;
  int64_t length;

  bool walkAsOne(const LinearForm &form) const { return form.walksAsOne(outer, inner, length); }
};

SmallVector<Access> largeAccessesOf(NestOp nest) {
  const int64_t points = productOf(nest.getExtents());
  return llvm::filter_to_vector(accessesOf(nest), [&](const Access &access) {
    return access.elements() * smallShare > points;
  });
}

std::optional<InnerLoops> shortInnerLoopsOf(NestOp nest, const Machine &machine) {
  const SmallVector<int64_t> extents = nest.getExtents();
  if (extents.size() < 3 || productOf(extents) < worthwhilePoints || isContraction(nest) ||
      isScatter(nest))
    return std::nullopt;
  const SmallVector<Access> large = largeAccessesOf(nest);
  const SmallVector<unsigned> order = loopsByStride(nest, large);
  const InnerLoops loops{order.end()[-2], order.back(), extents[order.back()]};
  if (large.empty() || loops.length >= machine.lanes || nest.isReducing(loops.outer) ||
      !llvm::all_of(large, [&](const Access &access) { return loops.walkAsOne(access.offset()); }))
    return std::nullopt;
  return loops;
}

/// Makes a reducing loop the last parallel one, with a partial result for each of its points.
NestOp keepApart(NestOp nest, unsigned loop) {
  const unsigned position = nest.getParallel().size();
  SmallVector<int64_t> parallel(nest.getParallel()), reducing(nest.getReducing());
  parallel.push_back(std::exchange(reducing[loop - position], 1));
  nest = storePartials(nest, parallel.back());
  BodyBuilder b(nest);
  auto loops = llvm::map_to_vector(
      b.loops(), [&](AffineExpr old) { return old.shiftDims(nest.getNumLoops(), 1, position); });
  loops[loop] = b.getAffineDimExpr(position);
  changeLoops(nest, parallel, reducing, loops);
  selectPart(nest, b.getAffineDimExpr(position));

  const SmallVector<unsigned> order = loopsByStride(nest, largeAccessesOf(nest));
  for (auto store : nest.getOps<StoreOp>()) {
    Value partial = nest.getResult(store.getTarget());
    partial.setType(layOut(tiny::shapeOf(partial), tiny::elementOf(partial),
                           axesFollowing(store.getMap().getResults(), order)));
  }
  return nest;
}

/// Gives `load` a copy of its tensor with an axis for each of `loops`, unless that is large.
void repeatAlong(LoadOp load, ArrayRef<unsigned> loops) {
  NestOp nest = load.getParentOp();
  const SmallVector<int64_t> extents = nest.getExtents();
  OpBuilder builder(nest);
  tiny::Shape shape;
  SmallVector<AffineExpr> subscripts, axes(extents.size(), builder.getAffineConstantExpr(0));
  for (unsigned loop : loops) {
    axes[loop] = builder.getAffineDimExpr(shape.size());
    subscripts.push_back(builder.getAffineDimExpr(loop));
    shape.push_back(extents[loop]);
  }
  if (productOf(shape) * smallShare > productOf(extents))
    return;
  load.getTensorMutable().set(
      fillTensor(builder, nest.getLoc(), RankedTensorType::get(shape, load.getType()),
                 [&](BodyBuilder &b) { return Transplant(b, axes).copy(load.getResult()); }));
  setSubscripts(load, subscripts, {});
}

} // namespace

LogicalResult widenInnerLoops(tiny::FunctionOp function, const Settings &settings) {
  for (NestOp nest : opsOf<NestOp>(function)) {
    std::optional<InnerLoops> loops = shortInnerLoopsOf(nest, settings.machine);
    if (loops && nest.isReducing(loops->inner)) {
      if (productOf(nest.getReducing()) < smallShare * loops->length)
        continue;
      nest = keepApart(nest, loops->inner);
      loops = shortInnerLoopsOf(nest, settings.machine);
    }
    if (!loops)
      continue;
    const SmallVector<unsigned> order = loopsByStride(nest, largeAccessesOf(nest));
    for (const Access &access : accessesOf(nest)) {
      auto load = dyn_cast<LoadOp>(*access.op);
      if (!load || load.getMask() || !load.getSymbols().empty() ||
          loops->walkAsOne(access.offset()))
        continue;
      repeatAlong(load, llvm::filter_to_vector(order, [&](unsigned loop) {
                    return loop == loops->outer || loop == loops->inner ||
                           load.getMap().isFunctionOfDim(loop);
                  }));
    }
  }
  return success();
}

} // namespace tinyc::compiler
