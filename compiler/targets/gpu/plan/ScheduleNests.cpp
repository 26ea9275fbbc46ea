#include "compiler/nest/Partials.h"
#include "compiler/targets/gpu/Passes.h"
#include "compiler/targets/gpu/plan/Planning.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::gpu {
namespace {

/// The parts that a reduction must have, and those that would fill the device.
struct Parts {
  int64_t needed = 1, wanted = 1;
};

Parts boundsFor(NestOp nest, const Settings &settings) {
  constexpr int64_t longestDepth = 1 << 16, fewestTerms = 16;
  const Device &device = *settings.machine.device;
  if (nest.getReducing().empty() || isScatter(nest) || isAttention(nest) ||
      !poolingStoresOf(nest).empty())
    return {};
  const int64_t length = productOf(nest.getReducing());
  if (std::optional<Tiling> tiling = planTiling(nest, settings)) {
    const int64_t groups = productOf(tilesOf(nest, *tiling));
    return {divideCeilSigned(length, std::min(longestDepth, device.mostIterations)),
            std::min(device.enoughGroups() / groups, length / shortestDepth)};
  }
  const MapReduce plan = planMapReduce(nest, settings);
  const int64_t terms = divideCeilSigned(length, plan.team * plan.reducingLanes());
  const int64_t threads = outputsOf(nest, plan) * plan.team;
  return {divideCeilSigned(terms, longestSum),
          std::min(device.enoughThreads() / threads, terms / fewestTerms)};
}

Schedule plan(NestOp nest, const Settings &settings) {
  if (isAttention(nest))
    return planStreaming(nest, settings);
  if (isScatter(nest))
    return planScattering(nest, settings);
  if (std::optional<Tiling> tiling = planTiling(nest, settings))
    return *tiling;
  return planMapReduce(nest, settings);
}

} // namespace

int64_t partsFor(NestOp nest, const Settings &settings) {
  // Fewer parts do not make up for a second kernel.
  constexpr int64_t fewestWorthwhile = 4;
  const auto [needed, wanted] = boundsFor(nest, settings);
  return wanted >= fewestWorthwhile ? std::max(needed, wanted) : needed;
}

LogicalResult splitReductions(tiny::FunctionOp function, const Settings &settings) {
  // A split cuts only one loop, which may not be enough.
  for (bool isFirstRound = true, changed = true; std::exchange(changed, false);
       isFirstRound = false)
    for (NestOp nest : opsOf<NestOp>(function)) {
      const int64_t parts =
          isFirstRound ? partsFor(nest, settings) : boundsFor(nest, settings).needed;
      if (parts > 1) {
        splitReduction(nest, parts);
        changed = true;
      }
    }
  return success();
}

LogicalResult scheduleNests(tiny::FunctionOp function, const Settings &settings) {
  for (NestOp nest : function.getOps<NestOp>())
    attach(nest, plan(nest, settings));
  for (LaunchOp launch : function.getOps<LaunchOp>())
    for (auto [nest, own] : llvm::zip(launch.getOps<NestOp>(), planRows(launch, settings)))
      attach(nest, own);
  return success();
}

} // namespace tinyc::compiler::gpu
