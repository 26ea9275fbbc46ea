// Every contraction is a matrix product once its loops are sorted by the factors that walk them.
// The matrices exist only a tile at a time, so a convolution's patches are never stored.

#include "compiler/targets/gpu/Planning.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::gpu {
namespace {

/// The loads that `value` is computed from.
SmallVector<Access> loadsBehind(Value value, ArrayRef<Access> accesses) {
  SetVector<Operation *> ops;
  ops.insert(value.getDefiningOp());
  for (size_t next = 0; next < ops.size(); ++next)
    for (Value operand : ops[next]->getOperands())
      ops.insert(operand.getDefiningOp());
  return llvm::filter_to_vector(accesses, [&](const Access &a) { return ops.contains(a.op); });
}

/// The loops of each operand. One of them has to answer for each condition of the mask.
std::array<LoopSet, 2> loopsOfFactors(DotOp dot, const Variation &variation, LoopSet parallel) {
  std::array loops = {variation.of(dot.getLhs()), variation.of(dot.getRhs())};
  for (Value conjunct : conjunctsOf(dot.getMask()))
    if (const LoopSet own = variation.of(conjunct) & parallel; (own & ~loops[1]) != 0)
      loops[0] |= own;
  return loops;
}

Loops orderBy(NestOp nest, ArrayRef<Access> accesses, LoopSet wanted) {
  Loops loops;
  for (unsigned loop : loopsByStride(nest, accesses))
    if (contains(wanted, loop))
      loops.push_back(loop);
  return loops;
}

/// Small tiles load more for each product; large ones may be half empty, or too few.
std::array<int64_t, 2> chooseRows(int64_t batch, int64_t m, int64_t n, int64_t k) {
  constexpr double productsPerLoad = 24;
  const int64_t fewestTiles = enoughGroups / 2 / std::max<int64_t>(1, k / shortestDepth);
  std::array<int64_t, 2> best = {};
  double least = INFINITY;
  for (int64_t height : {16, 32, 64, 128})
    for (int64_t width : {16, 32, 64, 128}) {
      const int64_t tiles = batch * divideCeilSigned(m, height) * divideCeilSigned(n, width);
      const double cost =
          std::max(tiles, fewestTiles) * (height * width + productsPerLoad * (height + width));
      if (cost < least) {
        least = cost;
        best = {height, width};
      }
    }
  return best;
}

int64_t chooseDepth(TileShape tile, int64_t k, const Machine &machine) {
  const int64_t least = machine.hasTensorCores() ? 16 : 8;
  auto fits = [&](int64_t depth) {
    int64_t words = 0;
    for (unsigned factor : {0, 1})
      words += tile.rows[factor] * depth +
               TileProduct::mostPadding * (tile.alongDepth[factor] ? tile.rows[factor] : depth);
    return 2 * words * int64_t{sizeof(float)} <= machine.sharedBytes;
  };
  return k > least && fits(2 * least) ? 2 * least : least;
}

} // namespace

std::optional<Tiling> planTiling(NestOp nest, const Settings &settings) {
  constexpr int64_t shortestSide = 4;
  const SmallVector<Operation *> reductions = reductionsOf(nest);
  if (!settings.optimize || reductions.size() != 1 || !isContraction(nest))
    return std::nullopt;
  auto dot = cast<DotOp>(reductions.front());
  const Variation variation(nest);
  const LoopSet parallel = parallelLoopsOf(nest);
  const std::array loops = loopsOfFactors(dot, variation, parallel);
  const LoopSet common = loops[0] & loops[1] & parallel;
  const SmallVector<Access> accesses = accessesOf(nest), stores = writesOf(nest);

  // B is the factor that walks the result's rows in memory, so that stores are coalesced.
  Tiling tiling;
  const Loops own = orderBy(nest, stores, parallel & ~common);
  if (own.empty())
    return std::nullopt;
  tiling.first = contains(loops[0], own.back()) ? 1 : 0;
  const std::array loads = {loadsBehind(dot.getOperand(tiling.first), accesses),
                            loadsBehind(dot.getOperand(1 - tiling.first), accesses)};
  const LoopSet ofA = loops[tiling.first] & parallel & ~common;
  tiling.batch = orderBy(nest, stores, common);
  tiling.rows = {orderBy(nest, loads[0], ofA), orderBy(nest, stores, parallel & ~common & ~ofA)};
  tiling.depth = orderBy(
      nest, llvm::to_vector_of<Access>(llvm::concat<const Access>(loads[0], loads[1])), ~parallel);
  const int64_t m = pointsOf(nest, tiling.rows[0]), n = pointsOf(nest, tiling.rows[1]);
  const int64_t k = pointsOf(nest, tiling.depth);
  if (std::min({m, n, k}) < shortestSide)
    return std::nullopt;

  auto isContiguous = [&](unsigned factor, int64_t loop) {
    return llvm::any_of(loads[factor],
                        [&](const Access &load) { return load.strideAlong(loop, variation) == 1; });
  };
  // The order of the sum is free, so it ends with a loop that a factor can be read along.
  for (unsigned factor : {1, 0})
    if (!isContiguous(factor, tiling.rows[factor].back()))
      std::stable_partition(tiling.depth.begin(), tiling.depth.end(),
                            [&](int64_t loop) { return !isContiguous(factor, loop); });
  TileShape &tile = tiling.tile;
  for (unsigned factor : {0, 1}) {
    tile.alongDepth[factor] = !isContiguous(factor, tiling.rows[factor].back());
    const int64_t loop = (tile.alongDepth[factor] ? tiling.depth : tiling.rows[factor]).back();
    tiling.lanes[factor] = isContiguous(factor, loop) && nest.getExtents()[loop] % 4 == 0 ? 4 : 1;
  }
  tile.rows = chooseRows(pointsOf(nest, tiling.batch), m, n, k);
  tile.threads = std::clamp(tile.rows[0] * tile.rows[1] / 16, fewestThreads, mostThreads);
  tile.depth = chooseDepth(tile, k, settings.machine);
  return tiling;
}

} // namespace tinyc::compiler::gpu
