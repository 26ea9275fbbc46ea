#include "compiler/nest/Partials.h"

#include "compiler/nest/Strides.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler {

NestOp storePartials(NestOp nest, int64_t parts) {
  const unsigned parallel = nest.getParallel().size(), results = nest.getNumResults();
  const SmallVector<Operation *> reductions = reductionsOf(nest);
  tiny::Shape shape = {parts};
  llvm::append_range(shape, nest.getParallel());
  SmallVector<unsigned> order = {0};
  for (unsigned loop : loopsByStride(nest, writesOf(nest)))
    if (!nest.isReducing(loop))
      order.push_back(loop + 1);
  nest = addResults(nest, llvm::map_to_vector(reductions, [&](Operation *reduction) -> Type {
                      return layOut(shape, reduction->getResult(0).getType(), order);
                    }));

  OpBuilder builder(nest->getBlock(), std::next(nest->getIterator()));
  auto finish =
      NestOp::create(builder, nest.getLoc(), nest.getResults().take_front(results).getTypes(),
                     nest.getParallel(), parts);
  BodyBuilder early(nest), late(finish);
  const auto epilogue = llvm::to_vector(nest.getOps<StoreOp>());
  SmallVector<AffineExpr> loops = early.loops(), element = {early.getAffineDimExpr(parallel)};
  element.append(loops.begin(), loops.begin() + parallel);
  Transplant transplant(late, loops);
  for (auto [partial, reduction] : llvm::zip(nest.getResults().drop_front(results), reductions))
    transplant.map(reduction->getResult(0), ReduceOp::create(late, combinerOf(reduction),
                                                             late.load(partial, element), Value()));
  for (StoreOp store : epilogue)
    transplant.copy(store.getOperation());

  element.front() = early.getAffineConstantExpr(0);
  for (auto [index, reduction] : llvm::enumerate(reductions))
    early.store(reduction->getResult(0), results + index, element);
  for (auto [before, after] : llvm::zip(nest.getResults(), finish.getResults()))
    before.replaceAllUsesWith(after);
  return dropUnusedResults(nest);
}

void selectPart(NestOp partial, AffineExpr part, ValueRange symbols) {
  for (auto store : partial.getOps<StoreOp>()) {
    auto subscripts = llvm::to_vector(store.getMap().getResults());
    SmallVector<Value> all(store.getSymbols());
    subscripts.front() = part.shiftSymbols(symbols.size(), all.size());
    llvm::append_range(all, symbols);
    setSubscripts(store, subscripts, all);
  }
}

/// The outermost reducing loop, unless it is too short to give many of the parts.
static unsigned loopToSplit(NestOp nest, int64_t parts) {
  auto loops = llvm::filter_to_vector(loopsByStride(nest, accessesOf(nest)),
                                      [&](unsigned loop) { return nest.isReducing(loop); });
  const SmallVector<int64_t> extents = nest.getExtents();
  if (extents[loops.front()] >= std::min<int64_t>(parts, 8))
    return loops.front();
  return *llvm::max_element(loops, [&](unsigned a, unsigned b) { return extents[a] < extents[b]; });
}

/// Keeps the reductions, and the loads that move with `loop`, within its extent.
static void guard(NestOp nest, unsigned loop) {
  const Variation variation(nest);
  BodyBuilder b(nest);
  b.setInsertionPointToStart(nest.getBody());
  Value exists = WithinOp::create(b, b.getI1Type(), b.mapTo(b.getAffineDimExpr(loop), 0),
                                  ValueRange(), nest.getExtents()[loop]);
  for (Operation &op : *nest.getBody())
    llvm::TypeSwitch<Operation *>(&op).Case<LoadOp, ReduceOp, DotOp>([&](auto masked) {
      b.setInsertionPoint(masked);
      if (!isa<LoadOp>(op) || variation.varies(masked, loop))
        masked.getMaskMutable().assign(b.both(masked.getMask(), exists));
    });
}

void splitReduction(NestOp nest, int64_t parts) {
  const unsigned loop = loopToSplit(nest, parts);
  const int64_t extent = nest.getExtents()[loop];
  int64_t length = divideCeilSigned(extent, parts);
  for (int64_t even = length; even < 2 * length && even < extent; ++even)
    if (extent % even == 0) {
      length = even;
      break;
    }
  parts = divideCeilSigned(extent, length);

  nest = storePartials(nest, parts);
  if (extent % length != 0)
    guard(nest, loop);
  BodyBuilder b(nest);
  SmallVector<int64_t> parallel = {parts}, reducing(nest.getReducing());
  llvm::append_range(parallel, nest.getParallel());
  reducing[loop - nest.getParallel().size()] = length;
  auto loops = llvm::map_to_vector(
      b.loops(), [&](AffineExpr old) { return old.shiftDims(nest.getNumLoops(), 1); });
  loops[loop] = loops[loop] + b.getAffineDimExpr(0) * length;
  changeLoops(nest, parallel, reducing, loops);
  selectPart(nest, b.getAffineDimExpr(0));
}

} // namespace tinyc::compiler
