// From the outside in, a schedule is: tasks; blocks of the reduction, whose sums wait in scratch;
// the loops within a task; the register tile; and the rest of the reduction. A product's block of
// the vectorised factor stays in cache while the rows of the other factor pass by it.

#include "compiler/nest/Costs.h"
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
                             isTiledProduct ? unrollFactor() : 1);
  }

private:
  bool isInLaunch() { return isa<LaunchOp>(nest->getParentOp()); }

  /// A power of two, so that the usual numbers of cores share them evenly.
  int64_t tasksFor(double cycles, int64_t most) {
    constexpr double leastPerTask = 6000;
    if (isInLaunch() || cycles < 3 * leastPerTask)
      return 1;
    return llvm::bit_floor(static_cast<uint64_t>(std::min<double>(most, cycles / leastPerTask)));
  }

  /// Cuts `loops`, outermost first, into even blocks of about `points` points, in whole tiles.
  void block(ArrayRef<unsigned> loops, int64_t points) {
    for (unsigned loop : llvm::reverse(loops)) {
      const int64_t count = divideCeilSigned(extents[loop], std::max<int64_t>(points, 1));
      blocks[loop] = llvm::alignTo(divideCeilSigned(extents[loop], count), tile.stepOf(loop));
      points /= blocks[loop];
    }
  }

  int64_t pointsOf(ArrayRef<unsigned> loops, ArrayRef<int64_t> sizes) const {
    return productOf(llvm::map_to_vector(loops, [&](unsigned loop) { return sizes[loop]; }));
  }

  void blockStream() {
    const double cycles =
        cyclesOf(nest, machine) * machine.lanes / tile.lanes + memoryCyclesOf(nest, machine);
    if (const int64_t tasks = tasksFor(cycles, 64); tasks > 1)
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

  /// A scalar factor that takes a new cache line at every step of the reduction, as in a weight's
  /// gradient, must keep those lines in the first cache while a row of tiles passes.
  int64_t blockDepth(Value scalarFactor, const Variation &variation) const {
    constexpr int64_t usualDepth = 256, floatsPerLine = 16;
    auto load = scalarFactor.getDefiningOp<LoadOp>();
    const bool takesLines =
        load && !reducing.empty() &&
        Access{load, load.getTensor(), 0}.strideAlong(reducing.back(), variation) >= floatsPerLine;
    // Wider vectors get more work out of each line.
    return takesLines && machine.lanes < floatsPerLine ? usualDepth / 2 : usualDepth;
  }

  void blockProduct() {
    constexpr int64_t elementBytes = sizeof(float);
    const unsigned vector = *tile.vector;
    const Variation variation(nest);
    DotOp dot = dotOf(nest);
    Value scalar = dot.getLhs(), panel = dot.getRhs();
    if (!variation.varies(panel, vector))
      std::swap(scalar, panel);
    const LoopSet ofPanel = variation.of(panel);
    // The loops that change the vectorised factor go outside those that reuse it.
    MutableArrayRef<unsigned> others = MutableArrayRef(parallel).drop_back();
    auto *reusing = std::stable_partition(others.begin(), others.end(), [&](unsigned loop) {
      return contains(ofPanel, loop) && loop != tile.rows;
    });
    loopsOutsideBlocks = reusing - others.begin();
    taskOrder.assign(others.begin(), others.end());
    taskOrder.insert(taskOrder.begin() + loopsOutsideBlocks, vector);

    const int64_t depthPerBlock = blockDepth(scalar, variation);
    const int64_t depth = pointsOf(reducing, extents);
    const bool isDeep = depth > (extents[vector] > 2 * tile.width ? 1.5 : 4) * depthPerBlock;
    if (isDeep)
      block(reducing, depthPerBlock);

    const int64_t outputs = productOf(nest.getParallel());
    int64_t perTask = outputs / tasksFor(cyclesOf(nest, machine), 16);
    if (!isInLaunch())
      perTask = std::min(perTask, std::max<int64_t>(outputs / 128, 1 << 16));
    if (isDeep)
      perTask = std::min(perTask, machine.cacheBytes / 4 / elementBytes);

    // A square block reads the least. But when everything fits in the cores' caches, each should
    // keep its own columns of the weights from one kernel to the next.
    int64_t bytes = 0;
    for (const Access &access : accesses)
      bytes += access.bytes();
    const int64_t height = pointsOf(others.drop_front(loopsOutsideBlocks), extents);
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
    nest.setScheduleAttr(Scheduler(nest, settings.machine, tile).schedule());
  });
  return success();
}

} // namespace tinyc::compiler
