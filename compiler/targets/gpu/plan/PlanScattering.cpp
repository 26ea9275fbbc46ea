#include "compiler/targets/gpu/plan/Planning.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::gpu {

Scattering planScattering(NestOp nest, const Settings &settings) {
  constexpr int64_t fewestToSift = 32;
  const Device &device = *settings.machine.device;
  ScatterOp scatter = *nest.getOps<ScatterOp>().begin();
  const Variation variation(nest);
  const LoopSet ofIndex = variation.of(scatter.getSymbols().front());
  const int64_t length = productOf(nest.getReducing());
  const int64_t size = tiny::shapeOf(nest.getResult(0))[scatter.getAxis()];

  // Threads can sift together only where they have the same indices.
  Scattering plan;
  plan.sifts = length >= fewestToSift;
  for (unsigned loop : loopsByStride(nest, accessesOf(nest)))
    (nest.isReducing(loop)                   ? plan.reducing
     : plan.sifts && contains(ofIndex, loop) ? plan.outer
                                             : plan.inner)
        .push_back(loop);
  if (settings.optimize && !plan.inner.empty() && !contains(ofIndex, plan.inner.back()) &&
      nest.getExtents()[plan.inner.back()] % 4 == 0)
    plan.lanes = 4;

  const int64_t runs = pointsOf(nest, plan.inner) / plan.lanes;
  plan.columns = std::min(powerAbove(runs), mostThreads);
  plan.threads = std::clamp(powerAbove(plan.columns * size), fewestThreads, mostThreads);
  // Every segment's workgroup reads all the indices, so there are no more than fill the device.
  const int64_t groups = pointsOf(nest, plan.outer) * divideCeilSigned(runs, plan.columns);
  const int64_t shares = divideCeilSigned(size, plan.threads / plan.columns);
  plan.segments = std::clamp<int64_t>(device.enoughThreads() / plan.threads / groups, 1, shares);
  plan.segments = divideCeilSigned(size, divideCeilSigned(size, plan.segments));
  plan.unroll =
      divideCeilSigned(std::max(length, shares / plan.segments), device.mostIterations / 2);
  return plan;
}

} // namespace tinyc::compiler::gpu
