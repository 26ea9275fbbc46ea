#include "compiler/nest/Costs.h"
#include "compiler/targets/gpu/plan/Planning.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::gpu {
namespace {

/// Four lanes give 16-byte accesses, but also four times the code and a quarter of the threads.
bool isWorthLanes(NestOp nest, unsigned loop, ArrayRef<Access> accesses) {
  constexpr int64_t fewestPoints = 256;
  constexpr double longestBody = 150;
  const Variation variation(nest);
  return nest.getExtents()[loop] % 4 == 0 &&
         runsOf(nest) * productOf(nest.getExtents()) >= fewestPoints &&
         bodyCostOf(nest) <= longestBody && llvm::any_of(accesses, [&](const Access &access) {
           return access.strideAlong(loop, variation) == 1;
         });
}

/// A team's neighbours stay on the contiguous loop, whichever kind that is: a subgroup of them, or
/// a cache line's worth.
int64_t teamFor(int64_t outputs, int64_t length, const MapReduce &plan, const Device &device) {
  constexpr int64_t fewestTerms = 4;
  const int64_t neighbours = std::min(fewestThreads / plan.lanes, powerAbove(outputs));
  const int64_t largest = plan.alongReduction ? mostThreads : mostThreads / neighbours;
  int64_t team = 1;
  while (team < largest && length >= 2 * team * fewestTerms &&
         (outputs * team < device.enoughThreads() || length > team * longestSum ||
          (plan.alongReduction && team < fewestThreads)))
    team *= 2;
  return team;
}

int64_t largestDivisor(int64_t number, int64_t most) {
  while (number % most != 0)
    --most;
  return most;
}

/// Where a parallel and a reducing loop slide over one axis, as in a depthwise convolution and its
/// gradients, a thread takes a tile of both and so loads each element once for several terms.
void tileWindow(NestOp nest, MapReduce &plan) {
  constexpr int64_t longestSide = 7, largestTile = 28;
  if (plan.alongReduction || plan.parallel.size() < 2 || !isContraction(nest))
    return;
  const SmallVector<int64_t> extents = nest.getExtents();
  for (int64_t *row = plan.parallel.end() - 1; row-- != plan.parallel.begin();)
    for (int64_t &term : llvm::reverse(plan.reducing))
      for (auto load : nest.getOps<LoadOp>())
        for (AffineExpr subscript : load.getMap().getResults()) {
          if (!subscript.isFunctionOfDim(*row) || !subscript.isFunctionOfDim(term))
            continue;
          plan.unroll = largestDivisor(extents[term], longestSide);
          plan.rows =
              largestDivisor(extents[*row], std::min(longestSide, largestTile / plan.unroll));
          std::rotate(row, row + 1, plan.parallel.end() - 1);
          std::rotate(&term, &term + 1, plan.reducing.end());
          return;
        }
}

/// Several loads in flight hide each other's latency.
int64_t unrollFor(NestOp nest, int64_t length, const MapReduce &plan) {
  constexpr double longestBody = 400;
  const int64_t most =
      std::clamp<int64_t>(std::lround(longestBody / bodyCostOf(nest)) / plan.lanes, 1, 4);
  const int64_t iterations = divideCeilSigned(length, plan.team);
  if (plan.alongReduction || plan.reducing.empty())
    return divideCeilSigned(iterations, divideCeilSigned(iterations, most));
  return largestDivisor(length, std::min(most, iterations));
}

/// The order of the loops, and the lanes.
MapReduce orient(NestOp nest, const Settings &settings) {
  SmallVector<Access> accesses = accessesOf(nest);
  if (isElementwise(nest))
    llvm::stable_sort(accesses,
                      [](const Access &a, const Access &b) { return a.isLoad() < b.isLoad(); });
  const SmallVector<unsigned> order = loopsByStride(nest, accesses);
  MapReduce plan;
  for (unsigned loop : order)
    (nest.isReducing(loop) ? plan.reducing : plan.parallel).push_back(loop);
  if (!order.empty()) {
    plan.alongReduction = nest.isReducing(order.back());
    plan.lanes = settings.optimize && isWorthLanes(nest, order.back(), accesses) ? 4 : 1;
  }
  return plan;
}

} // namespace

MapReduce planMapReduce(NestOp nest, const Settings &settings) {
  MapReduce plan = orient(nest, settings);
  if (settings.optimize)
    tileWindow(nest, plan);
  const int64_t outputs = outputsOf(nest, plan);
  const int64_t length = productOf(nest.getReducing()) / plan.reducingLanes();
  plan.team = teamFor(outputs, length / plan.unroll, plan, *settings.machine.device);
  plan.threads = std::clamp(powerAbove(outputs * plan.team), fewestThreads, mostThreads);
  if (settings.optimize && plan.rows * plan.unroll == 1)
    plan.unroll = unrollFor(nest, length, plan);
  return plan;
}

SmallVector<MapReduce> planRows(LaunchOp launch, const Settings &settings) {
  const auto nests = llvm::to_vector(launch.getOps<NestOp>());
  auto plans = llvm::map_to_vector(nests, [&](NestOp nest) { return orient(nest, settings); });
  auto lengthOf = [](NestOp nest, const MapReduce &plan) {
    return productOf(nest.getExtents()) / plan.lanes;
  };
  int64_t longest = 1;
  for (auto [nest, plan] : llvm::zip(nests, plans))
    longest = std::max(longest, lengthOf(nest, plan));
  MapReduce row;
  row.alongReduction = true;
  const int64_t team = teamFor(launch.getTasks(), longest, row, *settings.machine.device);
  for (auto [nest, plan] : llvm::zip(nests, plans)) {
    plan.team = team;
    plan.threads = std::clamp(powerAbove(launch.getTasks() * team), fewestThreads, mostThreads);
    plan.unroll = unrollFor(nest, lengthOf(nest, plan), plan);
  }
  return plans;
}

} // namespace tinyc::compiler::gpu
