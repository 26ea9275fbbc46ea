#include "compiler/schedule/RegisterTile.h"

#include "compiler/Architecture.h"
#include "compiler/nest/Costs.h"
#include "compiler/nest/Factors.h"
#include "compiler/nest/Lanes.h"
#include "compiler/nest/VectorCosts.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler {
namespace {

class Chooser {
public:
  Chooser(NestOp nest, const Machine &machine)
      : nest(nest), machine(machine), extents(nest.getExtents()), costs(nest, machine),
        accesses(accessesOf(nest)), reducing(reducingOpsOf(nest)) {}

  RegisterTile choose() {
    double best = cyclesAlong(std::nullopt);
    for (unsigned loop : loopsByStride(nest, accesses))
      if (const double cycles = cyclesAlong(loop); cycles <= best)
        best = cycles, tile.vector = loop;
    if (tile.vector)
      tile.lanes =
          std::min<int64_t>(machine.lanes, llvm::bit_ceil<uint64_t>(extents[*tile.vector]));
    if (isContraction(nest))
      shapeForProduct();
    else if (tile.vector && !shapeForTranspose())
      shapeForStream();
    return tile;
  }

private:
  int64_t vectorCount() const {
    return tile.vector ? divideCeilSigned(extents[*tile.vector], tile.lanes) : 1;
  }

  double cyclesAlong(std::optional<unsigned> loop) {
    return costs.cyclesAlong(loop, [&](const Access &access) {
      return costs.isDirect(access, *loop)               ? LaneAccess::Direct
             : rowsToTranspose(access, *loop)            ? LaneAccess::Transposed
             : loopToTranspose(access, *loop, variation) ? LaneAccess::Repacked
                                                         : LaneAccess::Gathered;
    });
  }

  /// Enough vectors to hide latency, and few enough to keep the code short.
  void shapeForStream() {
    const auto accumulators = static_cast<int64_t>(reductionsOf(nest).size());
    const double longest = hasPolynomial(nest) ? 320 : 96;
    const bool isAcross = accumulators > 0 && !nest.isReducing(*tile.vector);
    int64_t vectors = std::min({static_cast<int64_t>(longest / bodyCostOf(nest)), vectorCount(),
                                machine.registers / 2 / std::max<int64_t>(accumulators, 1),
                                int64_t{isAcross ? 8 : 4}});
    vectors = std::max<int64_t>(vectors, 1);
    tile.width =
        tile.lanes * divideCeilSigned(vectorCount(), divideCeilSigned(vectorCount(), vectors));
  }

  /// The loop that a strided load is contiguous along, if a square tile of the two would let the
  /// code generator transpose in registers instead of gathering.
  std::optional<unsigned> rowsToTranspose(const Access &access, unsigned vector) {
    constexpr double heaviestBody = 40;
    auto load = dyn_cast<LoadOp>(*access.op);
    if (!load || load.getMask() || !reducing.empty() || extents[vector] < machine.lanes ||
        access.strideAlong(vector, variation).value_or(0) <= 1 || bodyCostOf(nest) > heaviestBody)
      return std::nullopt;
    for (unsigned loop = 0; loop < extents.size(); ++loop)
      if (extents[loop] >= machine.lanes && access.strideAlong(loop, variation) == 1)
        return loop;
    return std::nullopt;
  }

  bool shapeForTranspose() {
    for (const Access &access : accesses)
      if (std::optional<unsigned> rows = rowsToTranspose(access, *tile.vector)) {
        tile.rows = rows;
        tile.width = tile.height = tile.lanes;
        return true;
      }
    return false;
  }

  /// One step of the reduction, for a tile of that many rows and vectors: it is bound by the two
  /// multiply-adds or the two loads of a cycle, or by their latency.
  double cyclesPerStep(DotOp dot, std::optional<unsigned> rows, int64_t height, int64_t vectors) {
    double scalarLoads = 0, vectorLoads = 0;
    for (Value factor : {dot.getLhs(), dot.getRhs()}) {
      const double copies = rows && variation.varies(factor, *rows) ? height : 1;
      if (tile.vector && variation.varies(factor, *tile.vector))
        vectorLoads += copies * vectors;
      else
        scalarLoads += copies;
    }
    if (lanes &&
        (nest.isReducing(lanes->loop) || (lanes->loop == rows && height % machine.lanes == 0)))
      scalarLoads /= static_cast<double>(machine.lanes);
    const double products = height * vectors * machine.lanes / machine.productsPerCycle();
    const bool isMasked = rows && dot.getMask() && variation.varies(dot.getMask(), *rows);
    return std::max({products, (scalarLoads + vectorLoads) / 2, 4.5}) * (isMasked ? 2 : 1) +
           (machine.architecture->multipliesByLane ? 0.5 : 0.1) * scalarLoads + 0.25 * vectorLoads +
           0.3;
  }

  /// Whether a tile's rows along `loop` would all fall into one set of the first cache.
  bool crowdsCache(unsigned loop) const {
    constexpr int64_t floatsPerWay = 1024;
    return llvm::any_of(accesses, [&](const Access &access) {
      const int64_t stride = access.strideAlong(loop, variation).value_or(0);
      return stride != 0 && stride % floatsPerWay == 0;
    });
  }

  /// Each accumulator takes a register. So does each vector of one factor, and one or all of the
  /// other. Without FMA, the product takes one too.
  int64_t tallestFor(int64_t vectors) {
    const int64_t free = machine.registers - vectors - (machine.hasFma() ? 0 : 1);
    const bool keepsAll =
        machine.architecture->loadsFirst || (lanes && nest.isReducing(lanes->loop));
    return keepsAll ? free / (vectors + 1) : (free - 1) / vectors;
  }

  void shapeForProduct() {
    constexpr int64_t tallest = 14, widest = 8;
    DotOp dot = dotOf(nest);
    lanes = LaneFactor::of(nest, tile.vector, machine);
    const double steps = productOf(nest.getReducing());
    double best = INFINITY;
    auto consider = [&](std::optional<unsigned> rows, int64_t height, int64_t vectors) {
      const int64_t extent = rows ? extents[*rows] : 1;
      double cycles = 0;
      for (auto [h, down] : {std::pair(height, extent / height), {extent % height, 1}})
        for (auto [v, across] :
             {std::pair(vectors, vectorCount() / vectors), {vectorCount() % vectors, 1}})
          if (h && v)
            cycles += down * across * (steps * cyclesPerStep(dot, rows, h, v) + h * v + 12);
      // Equal columns divide evenly among threads, which matters most when there are few.
      cycles *= vectorCount() % vectors == 0 ? 1 : vectorCount() < 12 * vectors ? 1.1 : 1.04;
      cycles *= rows && crowdsCache(*rows) ? 1.1 : 1;
      if (cycles / extent < best) {
        best = cycles / extent;
        tile.rows = rows, tile.height = height, tile.width = vectors * tile.lanes;
      }
    };
    for (int64_t vectors = 1; vectors <= std::min(widest, vectorCount()); ++vectors) {
      consider(std::nullopt, 1, vectors);
      const int64_t fitting = std::min(tallest, tallestFor(vectors));
      for (unsigned loop = 0; loop < nest.getParallel().size(); ++loop)
        for (int64_t height = 2; loop != tile.vector && height <= std::min(fitting, extents[loop]);
             ++height)
          consider(loop, height, vectors);
    }
  }

  NestOp nest;
  const Machine &machine;
  SmallVector<int64_t> extents;
  VectorCosts costs;
  const Variation &variation = costs.variation;
  SmallVector<Access> accesses;
  DenseSet<Operation *> reducing;
  RegisterTile tile;
  std::optional<LaneFactor> lanes;
};

} // namespace

RegisterTile chooseTile(NestOp nest, const Machine &machine) {
  return Chooser(nest, machine).choose();
}

} // namespace tinyc::compiler
