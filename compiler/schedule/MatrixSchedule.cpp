// From the outside in: tasks; blocks of the depth, each with a packed block of the panel; and bands
// of rows, each with a packed copy of the other factor. A matrix's side may be several loops, such
// as a convolution's height and width, or its channels and taps.

#include "compiler/schedule/MatrixSchedule.h"

#include "compiler/nest/Costs.h"
#include "compiler/nest/Factors.h"
#include "compiler/nest/MatrixUnit.h"
#include "compiler/nest/Side.h"

#include <cmath>

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler {
namespace {

using Loops = SmallVector<unsigned>;
using Sizes = SmallVector<int64_t>;

bool isWidened(Value factor) {
  auto load = factor.getDefiningOp<LoadOp>();
  return load && tiny::elementOf(load.getTensor()).isBF16();
}

class MatrixScheduler {
public:
  MatrixScheduler(NestOp nest, const Machine &machine, unsigned vector)
      : nest(nest), machine(machine), unit(machine), vector(vector), variation(nest),
        factors(nest, vector, variation), extents(nest.getExtents()) {
    auto inOrderOf = [&](Value factor, LoopSet loops) {
      const auto own = llvm::filter_to_vector(accessesOf(nest), [&](const Access &access) {
        return access.op == factor.getDefiningOp();
      });
      return llvm::filter_to_vector(loopsByStride(nest, own),
                                    [&](unsigned loop) { return contains(loops, loop); });
    };
    const LoopSet parallel = parallelLoopsOf(nest);
    batch = inOrderOf(factors.other, parallel & ~factors.rows & ~factors.columns);
    rows = inOrderOf(factors.other, factors.rows);
    // A band that keeps to one line of a small picture can skip the taps that fall outside it.
    constexpr int64_t smallPicture = 10;
    if (Value mask = dotOf(nest).getMask(); mask && !rows.empty())
      std::stable_partition(rows.begin(), rows.end() - 1, [&](unsigned loop) {
        return variation.varies(mask, loop) && extents[loop] <= smallPicture;
      });
    columns = inOrderOf(factors.panel, factors.columns & ~(LoopSet{1} << vector));
    columns.push_back(vector);
    // The depth ends with the loop that a factor is contiguous along, if there is one.
    depth = inOrderOf(factors.other, ~parallel);
    if (!isContiguous(factors.other, depth))
      depth = inOrderOf(factors.panel, ~parallel);
  }

  bool isWorthwhile() {
    constexpr int64_t fewestRows = 4, fewestTerms = 4;
    // A mask has to be put on one of the factors.
    auto masksOneSide = [&](Value conjunct) {
      return !(variation.of(conjunct) & factors.rows) ||
             !(variation.of(conjunct) & factors.columns);
    };
    if (reductionsOf(nest).size() > 1 || !contains(factors.columns, vector) ||
        pointsOf(rows, extents) < fewestRows || pointsOf(depth, extents) < fewestTerms ||
        !llvm::all_of(conjunctsOf(dotOf(nest).getMask()), masksOneSide))
      return false;
    // Widening a scalar costs as much as multiplying it, so a register tile cannot do both.
    return machine.multiplier == Multiplier::Fma ? isWidened(factors.other)
                                                 : dotOf(nest).getRounds();
  }

  ScheduleAttr schedule() {
    constexpr int64_t wordsPerBlock = 256;
    blocks = extents;
    if (const int64_t terms = wordsPerBlock * unit.termsPerWord;
        2 * pointsOf(depth, extents) > 3 * terms)
      cut(blocks, depth, terms, std::lcm(unit.wordStep, machine.lanes) * unit.termsPerWord);
    chooseBand();
    shapeTasks();

    SmallVector<Level> tasks, levels;
    auto addBlocks = [&](const Loops &loops, const Sizes &inner, const Sizes &outer,
                         SmallVector<Level> &into) {
      for (unsigned loop : loops)
        if (inner[loop] < outer[loop])
          into.push_back({loop, inner[loop]});
    };
    for (const Loops &loops : {batch, columns, rows})
      addBlocks(loops, blocks, extents, isa<LaunchOp>(nest->getParentOp()) ? levels : tasks);
    const Sizes ones(extents.size(), 1);
    addBlocks(batch, ones, blocks, levels);
    addBlocks(depth, blocks, extents, levels);
    addBlocks(rows, band, blocks, levels);

    const unsigned matrix = levels.size();
    addBlocks(rows, ones, band, levels);
    addBlocks(Loops(llvm::drop_end(columns)), ones, blocks, levels);
    levels.push_back({vector, epilogueWidth()});
    addBlocks(depth, ones, blocks, levels);
    const bool transposes =
        isContiguous(factors.panel, depth) && !isContiguous(factors.panel, columns);
    return ScheduleAttr::get(nest.getContext(), tasks, levels, vector, machine.lanes, {}, 1,
                             transposes ? depth.back() : vector, matrix);
  }

private:
  bool isContiguous(Value factor, const Loops &loops) const {
    const auto strides = loopStridesOf(factor, variation);
    return strides && !loops.empty() && (*strides)[loops.back()] == 1;
  }

  /// Cuts a side into even blocks of about `points`. Inner loops stay whole, one is cut, and those
  /// outside it go by 1, so that only a block's outermost loop can come short. A cut is a multiple
  /// of that in `finer`, and in the innermost loop also of `step`.
  void cut(Sizes &sizes, const Loops &loops, int64_t points, int64_t step,
           ArrayRef<int64_t> finer = {}) const {
    for (unsigned loop : llvm::reverse(loops)) {
      const int64_t extent = extents[loop], least = finer.empty() ? 1 : finer[loop];
      const int64_t count = divideCeilSigned(extent, std::max<int64_t>(points, 1));
      const int64_t multiple = std::lcm(least, std::exchange(step, 1));
      sizes[loop] =
          std::min<int64_t>(llvm::alignTo(divideCeilSigned(extent, count), multiple), extent);
      points = sizes[loop] < extent ? 1 : points / extent;
    }
  }

  int64_t blocksOf(const Loops &loops, const Sizes &sizes) const {
    return productOf(llvm::map_to_vector(
        loops, [&](unsigned loop) { return divideCeilSigned(extents[loop], sizes[loop]); }));
  }

  /// The lowest band that fills its tiles, and divides the rows about evenly.
  void chooseBand() {
    const int64_t step = std::lcm(unit.rows, machine.lanes), lowest = std::max<int64_t>(step, 48);
    double best = INFINITY;
    for (int64_t points = lowest; points <= 3 * lowest; points += machine.lanes) {
      Sizes sizes = extents;
      cut(sizes, rows, points, step);
      const double padded = blocksOf(rows, sizes) * llvm::alignTo(pointsOf(rows, sizes), unit.rows);
      if (padded < 0.97 * best)
        best = padded, band = sizes;
    }
  }

  /// A task packs the panel once for its rows, and the other factor once for its columns, so large
  /// tasks pack least. But the threads want many, and equal ones.
  double costOfTasks(int64_t tasksWanted) const {
    // What packing an element costs, in multiply-adds.
    const double copying = 6 * unit.productsPerCycle / (machine.lanes * unit.termsPerWord);
    const double ofPanel = isContiguous(factors.panel, columns) ? copying : 2 * copying;
    const double ofOther = isContiguous(factors.other, depth) ? copying : 2 * copying;
    const double height = pointsOf(rows, blocks), width = pointsOf(columns, blocks);
    const int64_t tasks =
        blocksOf(batch, blocks) * blocksOf(rows, blocks) * blocksOf(columns, blocks);
    const bool sumsLeaveCache =
        blocksOf(depth, blocks) > 1 && height * width * sizeof(float) > machine.cacheBytes;
    // Some threads are idle for about the length of the last task.
    return (llvm::alignTo(tasks, tasksWanted) + (tasksWanted > 1)) * height * width *
           (1 + ofPanel / height + ofOther / width) * (sumsLeaveCache ? 2 : 1);
  }

  void shapeTasks() {
    constexpr int64_t mostBatches = 128;
    const int64_t batches = pointsOf(batch, extents), height = pointsOf(rows, extents);
    const double cycles =
        productOf(extents) / unit.productsPerCycle + memoryCyclesOf(nest, machine);
    const int64_t tasksWanted = tasksFor(nest, cycles, 16);
    cut(blocks, batch, divideCeilSigned(batches, tasksWanted > 1 ? mostBatches : 1), 1);

    const int64_t columnBytes = 4 * divideCeilSigned(pointsOf(depth, blocks), unit.termsPerWord);
    const int64_t widest =
        std::clamp<int64_t>(machine.cacheBytes / 2 / columnBytes, unit.columns,
                            llvm::alignTo(pointsOf(columns, extents), unit.columns));
    std::pair<double, Sizes> best = {INFINITY, {}};
    for (int64_t width = unit.columns; width <= widest; width += unit.columns)
      for (uint64_t cuts = 1; cuts <= static_cast<uint64_t>(blocksOf(rows, band));
           cuts += llvm::divideCeil(llvm::bit_floor(cuts), 4)) {
        cut(blocks, columns, width, unit.columns);
        cut(blocks, rows, divideCeilSigned(height, cuts), 1, band);
        if (const double cost = costOfTasks(tasksWanted); cost < best.first)
          best = {cost, blocks};
      }
    blocks = best.second;
  }

  /// Several vectors at once hide the latency of a long epilogue.
  int64_t epilogueWidth() const {
    int64_t width = 4 * machine.lanes;
    while (blocks[vector] < extents[vector] && blocks[vector] % width != 0)
      width /= 2;
    return width;
  }

  mutable NestOp nest;
  const Machine &machine;
  const MatrixUnit unit;
  const unsigned vector;
  const Variation variation;
  const Factors factors;
  /// Outermost first. Both factors change along the batch's loops.
  Loops batch, rows, columns, depth;
  /// The points of each loop: in all, in a task or a block of the depth, and in a band.
  Sizes extents, blocks, band;
};

} // namespace

ScheduleAttr scheduleAsMatrices(NestOp nest, const Machine &machine,
                                std::optional<unsigned> vector) {
  if (!isContraction(nest) || !vector || nest.isReducing(*vector))
    return {};
  MatrixScheduler scheduler(nest, machine, *vector);
  return scheduler.isWorthwhile() ? scheduler.schedule() : ScheduleAttr();
}

} // namespace tinyc::compiler
