// A batch norm's statistics, the sums in its gradient, and a bias's gradient each add up the rows
// of a product's result. The product has those at hand, so it sums each tile's rows, and the
// reduction is left with one term for each tile.

#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Editing.h"
#include "compiler/nest/Strides.h"
#include "compiler/targets/gpu/Passes.h"
#include "compiler/targets/gpu/plan/Planning.h"

using namespace mlir::kernel;

namespace tinyc::compiler::gpu {
namespace {

bool onlySums(NestOp nest) {
  return !isElementwise(nest) && llvm::all_of(reductionsOf(nest), [](Operation *op) {
    return isa<ReduceOp>(op) && combinerOf(op) == Combiner::Sum &&
           op->getResult(0).getType().isF32();
  });
}

/// The reduction's terms, as they follow from the product's epilogue.
struct Match {
  NestOp product;
  /// The reduction's loops in terms of the product's.
  SmallVector<AffineExpr> loops;
  /// Its loads of the product's results, and the values that that stores there.
  SmallVector<std::pair<Value, Value>> forwarded;
};

/// Holds if the reduction has a loop for each axis of the product's results, reads each element
/// once, and reads nothing that comes after the product.
std::optional<Match> matchWithProducer(NestOp sum) {
  const DenseSet<Operation *> reducing = reducingOpsOf(sum);
  const auto loads = llvm::filter_to_vector(sum.getOps<LoadOp>(),
                                            [&](LoadOp load) { return reducing.contains(load); });
  Operation *latest = nullptr;
  for (LoadOp load : loads)
    if (Operation *op = load.getTensor().getDefiningOp(); !latest || latest->isBeforeInBlock(op))
      latest = op;
  Match match{dyn_cast_if_present<NestOp>(latest), SmallVector<AffineExpr>(sum.getNumLoops()), {}};
  if (!match.product || productOf(match.product.getParallel()) != productOf(sum.getExtents()))
    return std::nullopt;
  for (LoadOp load : loads) {
    if (load.getTensor().getDefiningOp() != latest)
      continue;
    const auto writes = llvm::filter_to_vector(writesOf(match.product), [&](const Access &write) {
      return write.tensor == load.getTensor();
    });
    auto store = dyn_cast<StoreOp>(*writes.front().op);
    if (writes.size() != 1 || !store || store.getPools() || !store.getSymbols().empty() ||
        tiny::sizeOf(load.getTensor()) != productOf(sum.getExtents()) ||
        !load.getMap().isProjectedPermutation(/*allowZeroInResults=*/true))
      return std::nullopt;
    for (auto [read, written] : llvm::zip(load.getMap().getResults(), store.getMap().getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(read)) {
        AffineExpr &known = match.loops[loop.getPosition()];
        if (known && known != written)
          return std::nullopt;
        known = written;
      }
    match.forwarded.emplace_back(load, store.getValue());
  }
  return llvm::is_contained(match.loops, AffineExpr()) ? std::nullopt : std::optional(match);
}

bool sumsRowsOf(NestOp sum, const Match &match, const Tiling &tiling) {
  LoopSet rows = 0, summed = 0, kept = 0;
  for (int64_t loop : tiling.rows[0])
    rows |= LoopSet{1} << loop;
  for (auto [loop, own] : llvm::enumerate(match.loops))
    (sum.isReducing(loop) ? summed : kept) |= loopsOf(own);
  return summed == rows && (kept & rows) == 0;
}

void pool(NestOp sum, const Match &match, int64_t height) {
  const SmallVector<Operation *> reductions = reductionsOf(sum);
  const size_t parallel = sum.getParallel().size();
  tiny::Shape shape = {llvm::divideCeilSigned(productOf(sum.getReducing()), height)};
  llvm::append_range(shape, sum.getParallel());
  SmallVector<unsigned> order = {0};
  for (unsigned loop : loopsByStride(sum, accessesOf(sum)))
    if (!sum.isReducing(loop))
      order.push_back(loop + 1);
  const SmallVector<Type> types(reductions.size(),
                                layOut(shape, Float32Type::get(sum.getContext()), order));
  NestOp product = addResults(match.product, types);

  BodyBuilder early(product);
  Transplant transplant(early, match.loops);
  for (auto [load, value] : match.forwarded)
    transplant.map(load, value);
  SmallVector<AffineExpr> element = {early.getAffineConstantExpr(0)};
  llvm::append_range(element, ArrayRef(match.loops).take_front(parallel));
  const ResultRange partials = product.getResults().take_back(reductions.size());
  for (auto [reduction, partial] : llvm::zip(reductions, partials)) {
    Value term = transplant.copy(reduction->getOperand(0));
    if (Value mask = maskOf(reduction))
      term = early.choose(transplant.copy(mask), term, early.constant(term.getType(), 0));
    early.store(term, partial.getResultNumber(), element).setPools(height);
  }
  tidy(product);

  SmallVector<AffineExpr> loops = BodyBuilder(sum).loops();
  std::fill(loops.begin() + parallel, loops.end(), early.getAffineConstantExpr(0));
  changeLoops(sum, sum.getParallel(), shape.front(), loops);
  BodyBuilder late(sum);
  element.assign({late.getAffineDimExpr(parallel)});
  element.append(loops.begin(), loops.begin() + parallel);
  for (auto [reduction, partial] : llvm::zip(reductions, partials)) {
    late.setInsertionPoint(reduction);
    reduction->setOperands(late.load(partial, element));
  }
  tidy(sum);
}

} // namespace

LogicalResult poolSums(tiny::FunctionOp function, const Settings &settings) {
  // Each takes registers for the whole epilogue.
  constexpr size_t mostPooled = 4;
  for (NestOp sum : llvm::filter_to_vector(function.getOps<NestOp>(), onlySums)) {
    const std::optional<Match> match = matchWithProducer(sum);
    if (!match)
      continue;
    NestOp product = match->product;
    const size_t pooled = poolingStoresOf(product).size();
    // Only in bf16 does a tile's epilogue go row by row.
    const std::optional<Tiling> tiling = planTiling(product, settings);
    if (tiling && tiling->tile.precision == Precision::Bf16 && sumsRowsOf(sum, *match, *tiling) &&
        productOf(sum.getReducing()) > tiling->tile.rows[0] &&
        pooled + reductionsOf(sum).size() <= mostPooled && !writesState(product) &&
        partsFor(product, settings) == 1)
      pool(sum, *match, tiling->tile.rows[0]);
  }
  return success();
}

} // namespace tinyc::compiler::gpu
