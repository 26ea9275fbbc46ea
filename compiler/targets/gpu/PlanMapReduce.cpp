#include "compiler/nest/Costs.h"
#include "compiler/targets/gpu/Planning.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::gpu {

static int64_t powerAbove(int64_t number) {
  return static_cast<int64_t>(llvm::PowerOf2Ceil(number));
}

/// Four lanes give 16-byte accesses, but also four times the code and a quarter of the threads.
static bool isWorthLanes(NestOp nest, unsigned loop, ArrayRef<Access> accesses) {
  constexpr int64_t fewestPoints = 256;
  constexpr double longestBody = 150;
  const Variation variation(nest);
  return nest.getExtents()[loop] % 4 == 0 && productOf(nest.getExtents()) >= fewestPoints &&
         bodyCostOf(nest) <= longestBody && llvm::any_of(accesses, [&](const Access &access) {
           return access.strideAlong(loop, variation) == 1;
         });
}

static int64_t teamFor(int64_t outputs, int64_t length, bool alongReduction) {
  constexpr int64_t fewestTerms = 4;
  // A subgroup's worth of neighbours stays on the contiguous loop, whichever kind that is.
  const int64_t largest =
      alongReduction ? mostThreads : mostThreads / std::min(fewestThreads, powerAbove(outputs));
  int64_t team = 1;
  while (team < largest && length >= 2 * team * fewestTerms &&
         (outputs * team < enoughThreads || length > team * longestSum ||
          (alongReduction && team < fewestThreads)))
    team *= 2;
  return team;
}

/// Every segment's thread reads all the indices, so more segments also mean more work.
static int64_t segmentsFor(NestOp nest, int64_t outputs) {
  constexpr int64_t mostUseful = 256, largestSlab = mostIterations / 4;
  const int64_t size =
      tiny::shapeOf(nest.getResult(0))[(*nest.getOps<ScatterOp>().begin()).getAxis()];
  return std::max(std::min({enoughThreads / outputs, mostUseful, size}),
                  divideCeilSigned(size, largestSlab));
}

MapReduce planMapReduce(NestOp nest, const Settings &settings) {
  SmallVector<Access> accesses = accessesOf(nest);
  if (isElementwise(nest))
    llvm::stable_sort(accesses,
                      [](const Access &a, const Access &b) { return a.isLoad() < b.isLoad(); });
  const SmallVector<unsigned> order = loopsByStride(nest, accesses);
  MapReduce plan;
  for (unsigned loop : order)
    (nest.isReducing(loop) ? plan.reducing : plan.parallel).push_back(loop);

  int64_t outputs = productOf(nest.getParallel());
  if (isScatter(nest)) {
    plan.segments = segmentsFor(nest, outputs);
  } else if (!order.empty()) {
    plan.alongReduction = nest.isReducing(order.back());
    plan.lanes = settings.optimize && isWorthLanes(nest, order.back(), accesses) ? 4 : 1;
    outputs /= plan.parallelLanes();
    plan.team =
        teamFor(outputs, productOf(nest.getReducing()) / plan.reducingLanes(), plan.alongReduction);
  }
  plan.threads =
      std::clamp(powerAbove(outputs * plan.team * plan.segments), fewestThreads, mostThreads);
  return plan;
}

} // namespace tinyc::compiler::gpu
