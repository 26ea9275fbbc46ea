// A workgroup gathers a tile of each factor into its memory while it multiplies the tiles of the
// steps before. Terms that the mask or the end of the sum leaves out are gathered as zeros.

#include "compiler/targets/gpu/emit/EmitNest.h"
#include "compiler/targets/gpu/emit/Exchange.h"
#include "compiler/targets/gpu/emit/TileCopy.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::gpu {
namespace {

class ContractionEmitter {
public:
  ContractionEmitter(Frame &frame, const Tiling &tiling)
      : frame(frame), b(frame.b), target(frame.target), nest(frame.nest), tiling(tiling),
        tile(tiling.tile), dot(dotOf(nest)), product(target.productFor(tile)),
        corner(delinearize(frame.group, tilesOf(nest, tiling))), origin(frame),
        copies{copyFor(0), copyFor(1)}, stageWords(tile.wordsOf(0) + tile.wordsOf(1)) {
    origin.moveTo(tiling.batch, corner[0]);
  }

  void emit() {
    const int64_t steps = divideCeilSigned(pointsOf(nest, tiling.depth), tile.depth);
    const int64_t ahead = std::min(steps, tiling.stages - 1);
    frame.useShared(std::min(steps, tiling.stages) * stageWords);
    b.loop(ahead, {}, [&](AffineExpr step, const Values &) {
      storeStaged(frame, gather(step));
      return Values();
    });
    Values sums(tile.sumsPerThread(), b.splat(b.getF32Type(), 0));
    sums = b.loop(steps - ahead, sums, [&](AffineExpr step, Values carried) {
      // Afterwards this step's tiles are complete, and the stage of the step before is free.
      target.awaitCopies(b, ahead - 1);
      target.barrier(b);
      const Staged next = gather(step + ahead);
      carried = multiply(step, std::move(carried));
      storeStaged(frame, next);
      return carried;
    });
    target.awaitCopies(b, 0);
    target.barrier(b);
    sums = b.loop(ahead, sums, [&](AffineExpr step, Values carried) {
      return multiply(step + (steps - ahead), std::move(carried));
    });
    tile.precision == Precision::Bf16 ? storeByRows(sums) : storeFromRegisters(sums);
  }

private:
  /// The factor answers for the conditions of the mask that the other's rows leave unchanged.
  TileCopy copyFor(unsigned factor) {
    const Variation variation(nest);
    const Values conditions = llvm::filter_to_vector(conjunctsOf(dot.getMask()), [&](Value own) {
      return llvm::none_of(tiling.rows[1 - factor],
                           [&](int64_t loop) { return variation.varies(own, loop); });
    });
    std::array<TileCopy::Side, 2> sides = {{{tiling.rows[factor], false}, {tiling.depth, true}}};
    if (!tile.alongDepth[factor])
      std::swap(sides[0], sides[1]);
    return {
        frame, dot.getOperand(factor ^ tiling.first), conditions, sides, tiling.lanes[factor], tile,
        factor};
  }

  AffineExpr tileOf(AffineExpr step, unsigned factor) const {
    return step % tiling.stages * stageWords + factor * tile.wordsOf(0);
  }

  Staged gather(AffineExpr step) {
    Staged staged;
    for (unsigned factor : {0, 1}) {
      std::array blocks = {corner[1 + factor], step};
      if (!tile.alongDepth[factor])
        std::swap(blocks[0], blocks[1]);
      copies[factor].start(origin, blocks, tileOf(step, factor), staged);
    }
    target.commitCopies(b);
    return staged;
  }

  Values multiply(AffineExpr step, Values sums) {
    return product->multiply(b, frame.thread, {tileOf(step, 0), tileOf(step, 1)}, std::move(sums));
  }

  //===-- The epilogue --------------------------------------------------------------------===//

  /// Some lanes of the result. Beyond the matrix they repeat its last, and do not exist.
  struct Output {
    Point point;
    Value exists;
  };

  int64_t lanesFor(int64_t run) const {
    return std::gcd(run, pointsOf(nest, tiling.rows[1].back()));
  }

  Output outputAt(std::array<AffineExpr, 2> place, int64_t lanes, Commons *commons = nullptr) {
    Output output{Point(frame, commons), {}};
    output.point.moveTo(tiling.batch, corner[0]);
    for (unsigned side : {0, 1}) {
      const int64_t step = side == 0 ? 1 : lanes, count = pointsOf(nest, tiling.rows[side]) / step;
      AffineExpr own =
          b.simplify((corner[1 + side] * tile.rows[side] + place[side]).floorDiv(step));
      AffineExpr &clamped = clamps[{own, side}];
      clamped = clamped ? clamped : b.clamp(own, count);
      output.point.moveTo(tiling.rows[side], clamped, step);
      output.exists = b.both(output.exists, b.within(own, count));
    }
    return output;
  }

  void storeFromRegisters(ArrayRef<Value> sums) {
    const int64_t lanes = lanesFor(product->run());
    for (int64_t sum = 0; sum < std::ssize(sums); sum += lanes) {
      Output output = outputAt(product->placeOf(frame.thread, sum), lanes);
      output.point.define(dot, sums.slice(sum, lanes));
      b.when(output.exists, [&] { output.point.storeResults(); });
    }
  }

  /// Tensor cores leave a thread pairs of sums, which in bf16 would fill half a sector of memory.
  /// So the tile goes through workgroup memory, and each thread takes four columns of some rows.
  void storeByRows(ArrayRef<Value> sums) {
    const int64_t pitch = tile.rows[1] + 8, perRow = tile.rows[1] / columns, run = product->run();
    frame.useShared(tile.rows[0] * pitch);
    target.barrier(b);
    for (int64_t sum = 0; sum < std::ssize(sums); sum += run) {
      const auto [m, n] = product->placeOf(frame.thread, sum);
      target.storeShared(b, b.pack(sums.slice(sum, run)), b.evaluate(m * pitch + n));
    }
    target.barrier(b);

    const SmallVector<StoreOp> pooling = poolingStoresOf(nest);
    const int64_t turns = tile.sumsPerThread() / columns, lanes = lanesFor(columns);
    const int64_t unroll = std::min(turns, lanes);
    Values pooled(pooling.size() * columns, b.splat(b.getF32Type(), 0));
    pooled = b.loop(turns / unroll, pooled, [&](AffineExpr iteration, Values carried) {
      // All loads come before the stores, which might otherwise hold them up.
      Commons commons;
      SmallVector<Output, 4> outputs;
      for (int64_t turn = 0; turn < unroll; ++turn) {
        const auto [m, chunk] = placeOfChunk(
            (iteration * unroll + turn) * tile.threads + frame.thread, columns, perRow, pitch);
        const Values own =
            b.unpack(target.loadShared(b, columns, b.evaluate(m * pitch + chunk * columns)));
        for (int64_t first = 0; first < columns; first += lanes) {
          Output &output =
              outputs.emplace_back(outputAt({m, chunk * columns + first}, lanes, &commons));
          output.point.define(dot, ArrayRef(own).slice(first, lanes));
          output.point.computeResults();
          for (auto [index, store] : llvm::enumerate(pooling))
            for (auto [lane, term] : llvm::enumerate(output.point.at(StoreOp(store).getValue()))) {
              Value &sum = carried[index * columns + first + lane];
              sum = b.select(output.exists, b.combine(Combiner::Sum, sum, term), sum);
            }
        }
      }
      for (Output &output : outputs)
        b.when(output.exists, [&] { output.point.storeResults(); });
      return carried;
    });
    if (!pooling.empty())
      storePooled(pooling, std::move(pooled));
  }

  void storePooled(ArrayRef<StoreOp> stores, Values sums) {
    const int64_t perRow = tile.rows[1] / columns, lanes = lanesFor(columns);
    target.barrier(b);
    const SmallVector<Combiner> combiners(sums.size(), Combiner::Sum);
    sums = combineInTeam(frame, {tile.threads / perRow, perRow}, std::move(sums), combiners);
    for (StoreOp store : stores) {
      const int64_t stride = stridesOf(nest.getType(store.getTarget())).front();
      Value &address = frame.accesses[store].first;
      address = arith::AddIOp::create(
          b, address, b.evaluate(corner[1] * stride * sizeof(float), b.getI64Type()));
    }
    clamps.clear();
    b.when(b.within(frame.thread, perRow), [&] {
      for (int64_t first = 0; first < columns; first += lanes) {
        Output output = outputAt({b.index(0), frame.thread * columns + first}, lanes);
        b.when(output.exists, [&] {
          for (auto [index, store] : llvm::enumerate(stores))
            output.point.write(store, ArrayRef(sums).slice(index * columns + first, lanes));
        });
      }
    });
  }

  static constexpr int64_t columns = 4;

  Frame &frame;
  Builder &b;
  const Target &target;
  NestOp nest;
  const Tiling &tiling;
  const TileShape &tile;
  DotOp dot;
  std::unique_ptr<TileProduct> product;
  /// The workgroup's tile, along the batch, m and n.
  SmallVector<AffineExpr> corner;
  Point origin;
  std::array<TileCopy, 2> copies;
  int64_t stageWords;
  /// So that outputs in one row or column have equal subscripts.
  DenseMap<std::pair<AffineExpr, unsigned>, AffineExpr> clamps;
};

} // namespace

int64_t groupsOf(NestOp nest, const Tiling &tiling) { return productOf(tilesOf(nest, tiling)); }

void emitNest(Frame &frame, const Tiling &tiling) { ContractionEmitter(frame, tiling).emit(); }

} // namespace tinyc::compiler::gpu
