#include "compiler/schedule/Partials.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

NestOp storePartials(NestOp nest, int64_t parts) {
  const unsigned parallel = nest.getParallel().size(), results = nest.getNumResults();
  const SmallVector<Operation *> reductions = reductionsOf(nest);
  tiny::Shape shape = {parts};
  llvm::append_range(shape, nest.getParallel());
  SmallVector<unsigned> order = {0};
  auto stores =
      llvm::filter_to_vector(accessesOf(nest), [](const Access &a) { return !a.isLoad(); });
  for (unsigned loop : loopsByStride(nest, stores))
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

} // namespace tinyc::compiler
