// The number of parts depends on the nest alone, so sums have the same bits on any threads.

#include "compiler/schedule/Partials.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler {

static int64_t partsFor(NestOp nest, const Machine &machine) {
  constexpr int64_t longestSum = 4096, mostPartialElements = 1 << 20, enoughTasks = 16;
  constexpr double cyclesPerTask = 30000;
  const int64_t outputs = productOf(nest.getParallel()), length = productOf(nest.getReducing());
  // A task needs a cache block of a product, or whole rows of a tensor that is summed over them.
  int64_t outputsPerTask = isContraction(nest) ? std::max<int64_t>(length / 2, 256) : 1;
  const SmallVector<Access> accesses = accessesOf(nest);
  double cycles = cyclesOf(nest, machine);
  if (!isContraction(nest)) {
    const SmallVector<unsigned> order = loopsByStride(nest, accesses);
    for (unsigned loop : llvm::reverse(order)) {
      if (nest.isReducing(loop))
        break;
      outputsPerTask *= nest.getParallel()[loop];
    }
    for (const Access &access : accesses)
      cycles += access.bytes() * machine.cyclesPerByte(access.bytes());
  }
  const int64_t tasks = divideCeilSigned(outputs, std::min<int64_t>(outputsPerTask, 4096));
  const int64_t forThreads = std::min<int64_t>(enoughTasks, cycles / cyclesPerTask) / tasks;
  const int64_t forAccuracy = isContraction(nest) && tasks > 1 ? 1 : length / longestSum;
  return std::min(
      {static_cast<int64_t>(llvm::bit_floor<uint64_t>(std::max(forThreads, forAccuracy))),
       length / 64, mostPartialElements / outputs});
}

/// The outermost reducing loop, unless it is too short to give many of the parts.
static unsigned loopToSplit(NestOp nest, int64_t parts) {
  auto loops = llvm::filter_to_vector(loopsByStride(nest, accessesOf(nest)),
                                      [&](unsigned loop) { return nest.isReducing(loop); });
  const SmallVector<int64_t> extents = nest.getExtents();
  if (extents[loops.front()] >= std::min<int64_t>(parts, 8))
    return loops.front();
  return *llvm::max_element(loops, [&](unsigned a, unsigned b) { return extents[a] < extents[b]; });
}

/// Keeps the reductions, and the loads that move with `loop`, within its extent.
static void guard(NestOp nest, unsigned loop) {
  const Variation variation(nest);
  BodyBuilder b(nest);
  b.setInsertionPointToStart(nest.getBody());
  Value exists = WithinOp::create(b, b.getI1Type(), b.mapTo(b.getAffineDimExpr(loop), 0),
                                  ValueRange(), nest.getExtents()[loop]);
  for (Operation &op : *nest.getBody())
    llvm::TypeSwitch<Operation *>(&op).Case<LoadOp, ReduceOp, DotOp>([&](auto masked) {
      b.setInsertionPoint(masked);
      if (!isa<LoadOp>(op) || variation.varies(masked, loop))
        masked.getMaskMutable().assign(b.both(masked.getMask(), exists));
    });
}

void splitReduction(NestOp nest, int64_t parts) {
  const unsigned loop = loopToSplit(nest, parts);
  const int64_t extent = nest.getExtents()[loop];
  int64_t length = divideCeilSigned(extent, parts);
  for (int64_t even = length; even < 2 * length && even < extent; ++even)
    if (extent % even == 0) {
      length = even;
      break;
    }
  parts = divideCeilSigned(extent, length);

  nest = storePartials(nest, parts);
  if (extent % length != 0)
    guard(nest, loop);
  BodyBuilder b(nest);
  SmallVector<int64_t> parallel = {parts}, reducing(nest.getReducing());
  llvm::append_range(parallel, nest.getParallel());
  reducing[loop - nest.getParallel().size()] = length;
  auto loops = llvm::map_to_vector(
      b.loops(), [&](AffineExpr old) { return old.shiftDims(nest.getNumLoops(), 1); });
  loops[loop] = loops[loop] + b.getAffineDimExpr(0) * length;
  changeLoops(nest, parallel, reducing, loops);
  selectPart(nest, b.getAffineDimExpr(0));
}

LogicalResult splitReductions(tiny::FunctionOp function, const Settings &settings) {
  for (NestOp nest : opsOf<NestOp>(function))
    if (!nest.getReducing().empty() && !isScatter(nest))
      if (const int64_t parts = partsFor(nest, settings.machine); parts > 1)
        splitReduction(nest, parts);
  return success();
}

} // namespace tinyc::compiler
