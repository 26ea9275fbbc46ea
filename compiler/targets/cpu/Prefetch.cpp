#include "compiler/targets/cpu/Prefetch.h"

#include "compiler/nest/Costs.h"
#include "compiler/nest/Factors.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::cpu {
namespace {

constexpr int64_t lineBytes = 64;

/// A rectangle of a tensor: runs of consecutive lines, so many bytes apart.
struct Patch {
  int64_t lines = 1, runs = 1, runStride = 0;

  /// The part that `sizes` points of each loop cover. Of more than two loops, the nearest count.
  Patch(ArrayRef<int64_t> strides, ArrayRef<int64_t> sizes, int64_t elementBytes) {
    auto loops = llvm::filter_to_vector(
        llvm::seq(sizes.size()), [&](size_t loop) { return strides[loop] > 0 && sizes[loop] > 1; });
    llvm::stable_sort(loops, [&](size_t a, size_t b) { return strides[a] < strides[b]; });
    int64_t elements = 1;
    for (size_t loop : loops) {
      if (strides[loop] > elements) {
        runs = sizes[loop], runStride = strides[loop] * elementBytes;
        break;
      }
      elements += strides[loop] * (sizes[loop] - 1);
    }
    lines = divideCeilSigned(elements * elementBytes, lineBytes);
  }

  /// Asks for one of `shares` equal parts of it.
  void prefetch(CodeBuilder &b, Value corner, Value share, int64_t shares) const {
    // More would fill the processor's queue of misses, and stall the tile.
    constexpr int64_t mostLines = 32;
    const int64_t runsEach = divideCeilSigned(runs, shares);
    const int64_t piecesPerRun =
        std::min<int64_t>(llvm::bit_floor<uint64_t>(std::max<int64_t>(shares / runs, 1)), lines);
    const int64_t linesEach = divideCeilSigned(lines, piecesPerRun);
    if (runsEach * linesEach > mostLines)
      return;
    Value group = b.floorDivide(share, piecesPerRun, /*mayBeNegative=*/false);
    Value piece = b.sub(share, b.mul(group, piecesPerRun));
    b.when(b.compare(arith::CmpIPredicate::slt, group, b.index(divideCeilSigned(runs, runsEach))),
           [&] {
             Value first = b.advance(
                 corner, b.getI8Type(),
                 b.add(b.mul(group, runsEach * runStride), b.mul(piece, linesEach * lineBytes)));
             for (int64_t run = 0; run < runsEach; ++run)
               for (int64_t line = 0; line < linesEach; ++line)
                 b.prefetch(
                     b.advance(first, b.getI8Type(), b.index(run * runStride + line * lineBytes)),
                     /*isSoon=*/false);
           });
  }
};

} // namespace

void prefetchShare(CodeBuilder &b, const NestContext &context, Operation *access,
                   ArrayRef<Value> corner, ArrayRef<int64_t> sizes, Value share, int64_t shares) {
  Value tensor = context.accesses.lookup(access).first;
  if (!tensor || !exceedsCache(tensor, context.machine))
    return;
  if (const auto strides =
          loopStridesOf({cast<MappedOpInterface>(access), tensor, 0}, context.variation))
    Patch(*strides, sizes, elementBytes(tensor.getType()))
        .prefetch(b, Tile(b, context, corner, 1, 1).pointerTo(access), share, shares);
}

void prefetchEpilogue(CodeBuilder &b, const NestContext &context, const Window &window) {
  const DenseSet<Operation *> reducing = reducingOpsOf(context.nest);
  Tile tile(b, context, window.begin, window.height, window.width);
  for (const Access &access : accessesOf(context.nest))
    if (!reducing.contains(access.op) && exceedsCache(access.tensor, context.machine) &&
        access.strideAlong(*context.schedule.getRows(), context.variation).value_or(0) != 0)
      for (Tile::Cell cell : tile.cells())
        if (cell.vector * context.schedule.getLanes() % floatsPerLine == 0)
          tile.prefetch(access.op, cell);
}

void prefetchFactors(CodeBuilder &b, const NestContext &context, const Window &window,
                     const Window &block) {
  NestOp nest = context.nest;
  ScheduleAttr schedule = context.schedule;
  if (!isContraction(nest) || !schedule.getVector() || nest.isReducing(*schedule.getVector()))
    return;
  const unsigned vector = *schedule.getVector(), rows = *schedule.getRows();
  const size_t first = firstLevelOfBlock(nest);
  const SmallVector<int64_t> sizes = sizesAt(nest, first);
  auto stepsOf = [&](unsigned loop) {
    return divideCeilSigned(sizes[loop], tileStepOf(schedule, loop));
  };
  auto stepAlong = [&](unsigned loop) {
    return b.floorDivide(b.sub(window.begin[loop], block.begin[loop]), tileStepOf(schedule, loop),
                         /*mayBeNegative=*/false);
  };
  const Factors factors(nest, vector, context.variation);

  Values corner = window.begin;
  SmallVector<int64_t> points = sizesAt(nest, firstInnerLevel(nest));
  // Where the rows share their cache lines, the next tile's last row is the first to need a new
  // one.
  const auto strides = loopStridesOf(factors.other, context.variation);
  const bool rowsShareLines = strides && (*strides)[rows] == 1;
  corner[rows] = b.add(corner[rows], b.index(rowsShareLines ? 2 * points[rows] - 1 : points[rows]));
  prefetchShare(b, context, factors.other.getDefiningOp(), corner, points, stepAlong(vector),
                stepsOf(vector));

  // A thread takes consecutive tasks, so the next block is the next step of the nearest level.
  ArrayRef<Level> around = first > 0 ? schedule.getLevels().take_front(first) : schedule.getTasks();
  if (around.empty() || !context.variation.varies(factors.panel, around.back().loop))
    return;
  const auto [loop, step] = around.back();
  corner = block.begin;
  corner[loop] = b.add(corner[loop], b.index(step));
  prefetchShare(b, context, factors.panel.getDefiningOp(), corner, sizes,
                b.add(b.mul(stepAlong(rows), stepsOf(vector)), stepAlong(vector)),
                stepsOf(rows) * stepsOf(vector));
}

} // namespace tinyc::compiler::cpu
