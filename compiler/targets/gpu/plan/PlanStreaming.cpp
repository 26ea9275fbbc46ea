#include "compiler/targets/gpu/Attention.h"
#include "compiler/targets/gpu/plan/Planning.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::gpu {

static int64_t sharedBytesOf(const Attention &attention, const Streaming &plan) {
  const TileShape scoring = plan.scoring(), summing = plan.summing();
  // Without tensor cores the weights pass through memory. So do sums that no shuffle can reach.
  const int64_t weights = plan.precision == Precision::F32 ? summing.wordsOf(0) : 0;
  const int64_t words = std::ssize(attention.scores) * scoring.wordsOf(0) +
                        plan.stages * std::ssize(attention.streams) * scoring.wordsOf(1) +
                        std::ssize(attention.sums) * weights + 2 * scoring.threads;
  return words * int64_t{sizeof(float)};
}

/// The floats that a thread keeps in registers, which the scores' arithmetic needs as many of
/// again.
static int64_t registersOf(const Attention &attention, const Streaming &plan) {
  return 2 * std::ssize(attention.scores) * plan.scoring().sumsPerThread() +
         std::ssize(attention.sums) * plan.summing().sumsPerThread();
}

/// The largest blocks that fit. More rows load the terms less often, but leave fewer workgroups.
Streaming planStreaming(NestOp nest, const Settings &settings) {
  constexpr int64_t smallest = 16, mostRegisters = 144;
  const Device &device = *settings.machine.device;
  const Attention attention(nest);
  const int64_t batch = pointsOf(nest, attention.batch), height = pointsOf(nest, attention.rows);
  Streaming plan;
  plan.width = static_cast<int64_t>(llvm::alignTo(pointsOf(nest, attention.features), smallest));
  plan.precision = precisionOf(attention.scores.front(), settings.machine);
  plan.stages = device.copiesAsync ? 2 : 1;
  plan.rows = std::clamp<int64_t>(powerAbove(height), smallest, mostThreads / 2);
  while (plan.rows > 2 * smallest &&
         batch * divideCeilSigned(height, plan.rows) < device.enoughGroups())
    plan.rows /= 2;
  plan.terms = std::clamp<int64_t>(powerAbove(pointsOf(nest, attention.terms)), smallest,
                                   plan.precision == Precision::F32 ? 32 : 64);
  while (plan.terms > smallest && registersOf(attention, plan) > mostRegisters)
    plan.terms /= 2;
  while (plan.rows * plan.terms > smallest * smallest &&
         sharedBytesOf(attention, plan) > device.sharedBytes)
    (plan.rows >= 2 * plan.terms ? plan.rows : plan.terms) /= 2;
  return plan;
}

} // namespace tinyc::compiler::gpu
