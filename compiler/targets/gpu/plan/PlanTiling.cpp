// Every contraction is a matrix product once its loops are sorted by the factors that walk them.
// The matrices exist only a tile at a time, so a convolution's patches are never stored.

#include "compiler/targets/gpu/plan/Planning.h"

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

constexpr int64_t sides[] = {16, 32, 64, 128}, mostStages = 4;

/// A store that pools has settled the height.
SmallVector<int64_t> heightsFor(NestOp nest) {
  for (auto store : nest.getOps<StoreOp>())
    if (store.getPools())
      return {*store.getPools()};
  return llvm::to_vector(sides);
}

int64_t shallowestFor(const TileShape &tile) { return tile.precision == Precision::F32 ? 8 : 16; }

int64_t threadsFor(const TileShape &tile) {
  const int64_t sumsPerThread = tile.precision == Precision::F32 ? 16 : 32;
  return std::clamp(tile.rows[0] * tile.rows[1] / sumsPerThread, fewestThreads, mostThreads);
}

/// How many steps' tiles fit into workgroup memory.
int64_t roomFor(const TileShape &tile, const Device &device) {
  return device.sharedBytes / int64_t{sizeof(float)} / (tile.wordsOf(0) + tile.wordsOf(1));
}

/// Small tiles load more for each product; large ones may be half empty, or too few.
std::array<int64_t, 2> chooseRows(NestOp nest, const Tiling &tiling, const Device &device) {
  const double productsPerLoad = tiling.tile.precision == Precision::F32 ? 24 : 64;
  const int64_t m = pointsOf(nest, tiling.rows[0]), n = pointsOf(nest, tiling.rows[1]);
  const int64_t fewestTiles =
      device.multiprocessors / std::max<int64_t>(1, pointsOf(nest, tiling.depth) / shortestDepth);
  std::array<int64_t, 2> best = {};
  double least = INFINITY;
  for (int64_t height : heightsFor(nest))
    for (int64_t width : sides) {
      const int64_t tiles =
          pointsOf(nest, tiling.batch) * divideCeilSigned(m, height) * divideCeilSigned(n, width);
      const double cost =
          std::max(tiles, fewestTiles) * (height * width + productsPerLoad * (height + width));
      if (cost < least) {
        least = cost;
        best = {height, width};
      }
    }
  return best;
}

/// The deepest tiles, up to a cache line, that leave room for a pipeline. Copies that need no
/// registers can be several steps ahead.
void choosePipeline(Tiling &tiling, int64_t k, const Device &device) {
  TileShape &tile = tiling.tile;
  const int64_t fewestStages = device.copiesAsync ? 3 : 2, shallowest = shallowestFor(tile);
  const int64_t deepest = tile.precision == Precision::F32 ? 16 : 32 * tile.elementsPerWord();
  // A factor that is gathered element by element waits in registers.
  const bool isGathered = llvm::is_contained(tiling.lanes, 1);
  tile.depth = std::clamp(powerAbove(k), shallowest, isGathered ? 16 : deepest);
  while (tile.depth > shallowest && roomFor(tile, device) < fewestStages)
    tile.depth /= 2;
  tiling.stages = device.copiesAsync ? std::min(roomFor(tile, device), mostStages) : fewestStages;
}

} // namespace

std::optional<Tiling> retile(NestOp nest, Tiling tiling, TileChoice choice, const Device &device) {
  constexpr int64_t deepest = 64;
  TileShape &tile = tiling.tile;
  if (!llvm::is_contained(heightsFor(nest), choice.height) ||
      !llvm::is_contained(sides, choice.width) || choice.depth < shallowestFor(tile) ||
      choice.depth > deepest || !llvm::isPowerOf2_64(choice.depth))
    return std::nullopt;
  tile.rows = {choice.height, choice.width};
  tile.threads = threadsFor(tile);
  tile.depth = choice.depth;
  tiling.stages = choice.stages;
  if (choice.stages < 2 || choice.stages > std::min(roomFor(tile, device), mostStages))
    return std::nullopt;
  return tiling;
}

Precision precisionOf(DotOp dot, const Machine &machine) {
  const bool rounds =
      machine.precision == Precision::Bf16 ? dot.getRounds() : !tiny::needsFullPrecision(dot);
  return rounds ? machine.precision : Precision::F32;
}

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
  tile.precision = precisionOf(dot, settings.machine);
  for (unsigned factor : {0, 1}) {
    tile.alongDepth[factor] = !isContiguous(factor, tiling.rows[factor].back());
    const int64_t loop = (tile.alongDepth[factor] ? tiling.depth : tiling.rows[factor]).back();
    if (isContiguous(factor, loop))
      tiling.lanes[factor] = std::gcd(nest.getExtents()[loop], 4 * tile.elementsPerWord());
  }
  tile.rows = chooseRows(nest, tiling, *settings.machine.device);
  tile.threads = threadsFor(tile);
  choosePipeline(tiling, k, *settings.machine.device);
  return tiling;
}

} // namespace tinyc::compiler::gpu
