// The number of parts depends on the nest alone, so sums have the same bits on any threads.

#include "compiler/nest/Costs.h"
#include "compiler/nest/Partials.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler {

static int64_t partsFor(NestOp nest, const Machine &machine) {
  constexpr int64_t longestSum = 4096, mostPartialElements = 1 << 20, enoughTasks = 16;
  constexpr double cyclesPerTask = 30000;
  const int64_t outputs = productOf(nest.getParallel()), length = productOf(nest.getReducing());
  // A task needs a cache block of a product, or whole rows of a tensor that is summed over them.
  int64_t outputsPerTask = isContraction(nest) ? std::max<int64_t>(length / 2, 256) : 1;
  double cycles = cyclesOf(nest, machine);
  if (!isContraction(nest)) {
    const SmallVector<unsigned> order = loopsByStride(nest, accessesOf(nest));
    for (unsigned loop : llvm::reverse(order)) {
      if (nest.isReducing(loop))
        break;
      outputsPerTask *= nest.getParallel()[loop];
    }
    cycles += memoryCyclesOf(nest, machine);
  }
  // Small blocks would each read the factors again, which hurts once those come from memory.
  const bool isTall = isContraction(nest) && length >= 4 * longestSum;
  const int64_t tasks =
      divideCeilSigned(outputs, isTall ? 1 << 16 : std::min<int64_t>(outputsPerTask, 4096));
  const int64_t forThreads = std::min<int64_t>(enoughTasks, cycles / cyclesPerTask) / tasks;
  const int64_t forAccuracy = isContraction(nest) && tasks > 1 ? 1 : length / longestSum;
  return std::min(
      {static_cast<int64_t>(llvm::bit_floor<uint64_t>(std::max(forThreads, forAccuracy))),
       length / 64, mostPartialElements / outputs});
}

LogicalResult splitReductions(tiny::FunctionOp function, const Settings &settings) {
  for (NestOp nest : opsOf<NestOp>(function))
    if (!nest.getReducing().empty() && !isScatter(nest))
      if (const int64_t parts = partsFor(nest, settings.machine); parts > 1)
        splitReduction(nest, parts);
  return success();
}

} // namespace tinyc::compiler
