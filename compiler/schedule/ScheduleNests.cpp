// From the outside in, a schedule is: tasks; blocks of the reduction, whose sums wait in scratch;
// the loops within a task; the register tile; and the rest of the reduction. A product's block of
// the vectorised factor stays in cache while the rows of the other factor pass by it.

#include "compiler/nest/Costs.h"
#include "compiler/nest/Factors.h"
#include "compiler/nest/Lanes.h"
#include "compiler/nest/Side.h"
#include "compiler/schedule/MatrixSchedule.h"
#include "compiler/schedule/RegisterTile.h"

#include <cmath>

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler {
namespace {

class Scheduler {
public:
  Scheduler(NestOp nest, const Machine &machine, RegisterTile tile)
      : nest(nest), machine(machine), tile(tile), extents(nest.getExtents()), blocks(extents),
        accesses(accessesOf(nest)) {
    auto inReduction = [&](const Access &a) { return a.points > productOf(nest.getParallel()); };
    for (unsigned loop : loopsByStride(nest, accesses))
      if (!nest.isReducing(loop) && loop != tile.vector && loop != tile.rows)
        parallel.push_back(loop);
    for (unsigned loop : loopsByStride(nest, llvm::filter_to_vector(accesses, inReduction)))
      if (nest.isReducing(loop) && loop != tile.vector)
        reducing.push_back(loop);
    if (const auto factor = LaneFactor::of(nest, tile.vector, machine);
        factor && nest.isReducing(factor->loop)) {
      byLanes = factor->loop;
      std::ranges::stable_partition(reducing, [&](unsigned loop) { return loop != byLanes; });
    }
    if (tile.rows)
      parallel.push_back(*tile.rows);
    if (tile.vector)
      (nest.isReducing(*tile.vector) ? reducing : parallel).push_back(*tile.vector);
  }

  ScheduleAttr schedule() {
    const bool isTiledProduct =
        isContraction(nest) && tile.vector && !nest.isReducing(*tile.vector);
    if (isTiledProduct)
      blockProduct();
    else
      blockStream();

    SmallVector<Level> tasks, levels;
    auto addBlocks = [&](ArrayRef<unsigned> loops, SmallVector<Level> &into) {
      for (unsigned loop : loops)
        if (blocks[loop] < extents[loop])
          into.push_back({loop, blocks[loop]});
    };
    auto addPoints = [&](ArrayRef<unsigned> loops) {
      for (unsigned loop : loops)
        if (blocks[loop] > 1 || loop == tile.vector || loop == tile.rows)
          levels.push_back({loop, tile.stepOf(loop)});
    };
    addBlocks(taskOrder.empty() ? parallel : taskOrder, isInLaunch() ? levels : tasks);
    addPoints(ArrayRef(parallel).take_front(loopsOutsideBlocks));
    addBlocks(reducing, levels);
    addPoints(ArrayRef(parallel).drop_front(loopsOutsideBlocks));
    addPoints(reducing);
    return ScheduleAttr::get(nest.getContext(), tasks, levels, tile.vector, tile.lanes, tile.rows,
                             isTiledProduct ? unrollFactor() : 1, pack, {});
  }

private:
  bool isInLaunch() { return isa<LaunchOp>(nest->getParentOp()); }

  /// Cuts `loops`, outermost first, into even blocks of about `points` points, in whole tiles.
  void block(ArrayRef<unsigned> loops, int64_t points) {
    for (unsigned loop : llvm::reverse(loops)) {
      const int64_t count = divideCeilSigned(extents[loop], std::max<int64_t>(points, 1));
      const int64_t step = loop == byLanes                       ? machine.lanes
                           : loop == pack && loop != tile.vector ? tile.lanes
                                                                 : tile.stepOf(loop);
      blocks[loop] = llvm::alignTo(divideCeilSigned(extents[loop], count), step);
      points /= blocks[loop];
    }
  }

  void blockStream() {
    const double cycles =
        cyclesOf(nest, machine) * machine.lanes / tile.lanes + memoryCyclesOf(nest, machine);
    if (const int64_t tasks = tasksFor(nest, cycles, 64); tasks > 1)
      block(parallel, divideCeilSigned(pointsOf(parallel, extents), tasks));

    // Summing wide rows a few columns at a time would sweep memory once for each few.
    constexpr int64_t rowsPerBlock = 32;
    if (tile.vector && !nest.isReducing(*tile.vector) && !isScatter(nest) &&
        blocks[*tile.vector] > tile.width && blocks[*tile.vector] <= 1 << 14 &&
        pointsOf(reducing, extents) > 2 * rowsPerBlock) {
      block(reducing, rowsPerBlock);
      loopsOutsideBlocks = parallel.size() - 1;
    }
  }

  /// The floats between a scalar factor's elements from one step of the reduction to the next.
  int64_t strideOf(Value scalarFactor, const Variation &variation) const {
    const auto strides = loopStridesOf(scalarFactor, variation);
    return strides && !reducing.empty() ? (*strides)[reducing.back()] : 0;
  }

  /// A scalar factor that takes a new line at every step, as in a weight's gradient, must keep them
  /// in the first cache while a row of tiles passes. An even stride leaves it only some of the
  /// sets. Wider vectors get more work out of each line.
  int64_t depthFor(int64_t stride) const {
    constexpr int64_t firstCacheFloats = 8192, deepest = 256;
    if (stride < floatsPerLine || machine.lanes >= floatsPerLine)
      return deepest;
    return std::clamp(firstCacheFloats / std::gcd(stride, firstCacheFloats), deepest / 4,
                      deepest / 2);
  }

  /// `height` is the number of rows that share the panel.
  std::optional<unsigned> loopToPack(Value panel, int64_t height,
                                     const Variation &variation) const {
    constexpr int64_t fewestRows = 128;
    auto load = panel.getDefiningOp<LoadOp>();
    if (!load || reducing.empty() || (tile.rows && variation.varies(panel, *tile.rows)))
      return std::nullopt;
    const Access access{load, load.getTensor(), 0};
    if (const std::optional<unsigned> loop = loopToTranspose(access, *tile.vector, variation))
      return loop;
    const bool isSpread = access.strideAlong(reducing.back(), variation) > 4 * tile.width;
    return isSpread && exceedsCache(access.tensor, machine) && height >= fewestRows ? tile.vector
                                                                                    : std::nullopt;
  }

  /// The time of a product in tasks of the present blocks, over that of its multiply-adds. A task
  /// reads the panel once for its rows, and the other factor once for its columns, so large tasks
  /// read least. But the threads want many, and equal ones.
  double costOfTasks(ArrayRef<unsigned> reusing, bool isByLines, int64_t tasksWanted) const {
    // What reading an element costs, in multiply-adds.
    const double ofPanel = !pack ? 8 : pack == tile.vector ? 12 : 18, ofOther = isByLines ? 14 : 4;
    int64_t tasks = 1;
    double share = 1;
    for (unsigned loop : parallel) {
      tasks *= divideCeilSigned(extents[loop], blocks[loop]);
      share *= std::min(1.0, static_cast<double>(blocks[loop]) / extents[loop]);
    }
    // Some threads are idle for about the length of the last task.
    return (llvm::alignTo(tasks, tasksWanted) + 1) * share *
           (1 + ofPanel / pointsOf(reusing, blocks) + ofOther / blocks[*tile.vector]);
  }

  /// Tries the widths whose block of the panel stays in cache, each with several heights.
  void shapeTasks(ArrayRef<unsigned> others, bool isDeep, bool isByLines) {
    const unsigned vector = *tile.vector;
    const int64_t cacheFloats = machine.cacheBytes / static_cast<int64_t>(sizeof(float));
    const int64_t widest =
        std::clamp<int64_t>(cacheFloats * 3 / 8 / pointsOf(reducing, blocks), tile.width,
                            llvm::alignTo(extents[vector], tile.width));
    const int64_t rows = pointsOf(others, extents),
                  tasksWanted = tasksFor(nest, cyclesOf(nest, machine), 16);
    std::pair<double, SmallVector<int64_t>> best = {INFINITY, {}};
    for (int64_t width = tile.width; width <= widest; width += tile.width)
      for (uint64_t cuts = 1; cuts <= static_cast<uint64_t>(rows);
           cuts += llvm::divideCeil(llvm::bit_floor(cuts), 4)) {
        block(vector, width);
        block(others, divideCeilSigned(rows, cuts));
        const bool sumsLeaveCache = isDeep && pointsOf(parallel, blocks) > cacheFloats;
        const double cost =
            costOfTasks(others.drop_front(loopsOutsideBlocks), isByLines, tasksWanted) *
            (sumsLeaveCache ? 2 : 1);
        if (cost < best.first)
          best = {cost, blocks};
      }
    blocks = best.second;
  }

  void blockProduct() {
    constexpr int64_t elementBytes = sizeof(float);
    const unsigned vector = *tile.vector;
    const Variation variation(nest);
    const Factors factors(nest, vector, variation);
    const LoopSet ofPanel = variation.of(factors.panel);
    // The loops that change the vectorised factor go outside those that reuse it.
    MutableArrayRef<unsigned> others = MutableArrayRef(parallel).drop_back();
    auto *reusing = std::stable_partition(others.begin(), others.end(), [&](unsigned loop) {
      return contains(ofPanel, loop) && loop != tile.rows;
    });
    loopsOutsideBlocks = reusing - others.begin();
    taskOrder.assign(others.begin(), others.end());
    taskOrder.insert(taskOrder.begin() + loopsOutsideBlocks, vector);

    const int64_t height = pointsOf(others.drop_front(loopsOutsideBlocks), extents);
    pack = loopToPack(factors.panel, height, variation);

    const int64_t stride = strideOf(factors.other, variation), depthPerBlock = depthFor(stride);
    const int64_t depth = pointsOf(reducing, extents);
    const bool isDeep = depth > (extents[vector] > 2 * tile.width ? 1.5 : 4) * depthPerBlock;
    if (isDeep)
      block(reducing, depthPerBlock);

    int64_t bytes = 0;
    for (const Access &access : accesses)
      bytes += access.bytes();
    if (!isInLaunch() && bytes > 2 * machine.cacheBytes)
      return shapeTasks(others, isDeep, /*isByLines=*/stride >= floatsPerLine);

    const int64_t outputs = productOf(nest.getParallel());
    int64_t perTask = outputs / tasksFor(nest, cyclesOf(nest, machine), 16);
    if (isDeep)
      perTask = std::min(perTask, machine.cacheBytes / 4 / elementBytes);
    // A square block reads the least. But when everything fits in the cores' caches, each should
    // keep its own columns of the weights from one kernel to the next.
    int64_t width = std::max<int64_t>(std::sqrt(perTask), perTask / height);
    if (!isInLaunch())
      width = bytes <= machine.cacheBytes && perTask < outputs ? tile.width : width;
    else if (!isDeep)
      width = extents[vector];
    width = std::min(width, machine.cacheBytes / 3 / elementBytes / pointsOf(reducing, blocks));
    block(vector, std::max(width, tile.width));
    block(others, perTask / std::min(blocks[vector], extents[vector]));
  }

  /// A small tile needs several steps per trip to pay for the loop.
  int64_t unrollFactor() {
    constexpr int64_t productsPerTrip = 20;
    if (byLanes)
      return machine.lanes;
    // Without FMA each product takes a register, and steps that overlap would spill.
    if (reducing.empty() || !machine.hasFma())
      return 1;
    // Overlapping windows would share loads, and keeping those spills the tile.
    const unsigned loop = reducing.back();
    for (const Access &access : accesses)
      if (const LinearForm offset = access.offset();
          tile.rows && offset.slope(loop) != 0 && offset.slope(*tile.rows) != 0 &&
          offset.slope(*tile.rows).value_or(0) <= 4 * offset.slope(loop).value_or(0) &&
          offset.slope(*tile.rows) >= offset.slope(loop))
        return 1;
    int64_t unroll = 1;
    while (unroll < 4 && unroll * tile.height * tile.width < productsPerTrip * tile.lanes &&
           std::gcd(blocks[loop], extents[loop]) % (2 * unroll) == 0)
      unroll *= 2;
    return unroll;
  }

  NestOp nest;
  const Machine &machine;
  RegisterTile tile;
  SmallVector<int64_t> extents, blocks;
  SmallVector<Access> accesses;
  /// Outermost first, ending with the tile's loops.
  SmallVector<unsigned> parallel, reducing, taskOrder;
  /// How many of the parallel loops lie outside the blocks of the reduction.
  size_t loopsOutsideBlocks = 0;
  std::optional<unsigned> pack;
  /// The reducing loop along which the scalar factor is loaded as vectors.
  std::optional<unsigned> byLanes;
};

} // namespace

LogicalResult scheduleNests(tiny::FunctionOp function, const Settings &settings) {
  double cycles = 0;
  auto cyclesIn = [&](NestOp nest) { return cyclesOf(nest, settings.machine) * runsOf(nest); };
  function.walk([&](NestOp nest) { cycles += cyclesIn(nest); });
  // Worth a word if it takes a tenth of the call, and a tenth of a millisecond.
  const double notableCycles = std::max(cycles / 10, 3e5);
  function.walk([&](NestOp nest) {
    const RegisterTile tile =
        settings.optimize ? chooseTile(nest, settings.machine) : RegisterTile();
    if (settings.optimize && isContraction(nest) && !tile.vector &&
        cyclesIn(nest) * settings.machine.lanes > notableCycles)
      emitRemark(nest.getLoc(), "this product is not vectorised, and takes much of the time");
    const ScheduleAttr asMatrices = scheduleAsMatrices(nest, settings.machine, tile.vector);
    nest.setScheduleAttr(asMatrices ? asMatrices
                                    : Scheduler(nest, settings.machine, tile).schedule());
  });
  return success();
}

} // namespace tinyc::compiler
