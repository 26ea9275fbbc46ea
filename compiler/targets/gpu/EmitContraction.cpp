// A workgroup gathers a tile of each factor into its memory while it multiplies the tiles before.
// Rows beyond a matrix repeat its last, and their sums are dropped. Terms that the mask or the end
// of the sum leaves out are gathered as zeros.

#include "compiler/targets/gpu/EmitNest.h"

using namespace mlir::kernel;
using llvm::divideCeilSigned;

namespace tinyc::compiler::gpu {
namespace {

/// The tiles along the batch, m and n.
std::array<int64_t, 3> tilesOf(NestOp nest, const Tiling &tiling) {
  return {pointsOf(nest, tiling.batch),
          divideCeilSigned(pointsOf(nest, tiling.rows[0]), tiling.tile.rows[0]),
          divideCeilSigned(pointsOf(nest, tiling.rows[1]), tiling.tile.rows[1])};
}

/// Lines shorter than the 32 banks are written several at a time. This reorders them so that those
/// are far enough apart to fall into different banks.
AffineExpr spreadOverBanks(AffineExpr line, int64_t length, int64_t pitch) {
  const int64_t together = 32 / length, apart = length / std::gcd(length, pitch);
  if (together <= 1 || apart == 1)
    return line;
  return line.floorDiv(together * apart) * (together * apart) + line % together * apart +
         line.floorDiv(together) % apart;
}

struct Factor {
  /// The factor is `value` where all the conditions hold, and elsewhere zero.
  Value value;
  SetVector<Value> conditions;
  /// Where its tile starts in a buffer.
  int64_t start = 0;
};

/// Lanes of a factor that wait in registers for their `word` of workgroup memory.
struct Chunk {
  Value lanes;
  AffineExpr word;
  /// False for the threads that a small tile has no work for.
  Value isOwned;
};

using Staged = SmallVector<Chunk>;

class ContractionEmitter {
public:
  ContractionEmitter(Frame &frame, const Tiling &tiling)
      : frame(frame), b(frame.b), target(frame.target), nest(frame.nest), tiling(tiling),
        tile(tiling.tile), dot(dotOf(nest)), product(target.productFor(tile)),
        corner(delinearize(frame.group, tilesOf(nest, tiling))) {
    for (unsigned side : {0, 1}) {
      factors[side] = describe(side);
      factors[side].start = bufferWords;
      bufferWords += product->pitch(side) * (tile.alongDepth[side] ? tile.rows[side] : tile.depth);
    }
  }

  void emit() {
    const int64_t steps = divideCeilSigned(pointsOf(nest, tiling.depth), tile.depth);
    frame.sharedWords = std::min<int64_t>(steps, 2) * bufferWords;
    Values sums(tile.sumsPerThread(), b.splat(b.getF32Type(), 0));
    settle(gather(b.index(0)));
    if (steps > 1)
      sums = b.loop(steps - 1, sums, [&](AffineExpr step, Values carried) {
        const Staged next = gather(step + 1);
        carried = multiply(step, std::move(carried));
        settle(next);
        return carried;
      });
    storeResults(multiply(b.index(steps - 1), std::move(sums)));
  }

private:
  Factor describe(unsigned side) {
    Factor factor;
    factor.value = dot.getOperand(side ^ tiling.first);
    const Variation variation(nest);
    for (Value conjunct : conjunctsOf(dot.getMask()))
      if (llvm::none_of(tiling.rows[1 - side],
                        [&](int64_t loop) { return variation.varies(conjunct, loop); }))
        factor.conditions.insert(conjunct);
    while (auto select = factor.value.getDefiningOp<arith::SelectOp>()) {
      if (!matchPattern(select.getFalseValue(), m_PosZeroFloat()))
        break;
      factor.conditions.insert_range(conjunctsOf(select.getCondition()));
      factor.value = select.getTrueValue();
    }
    if (auto load = factor.value.getDefiningOp<LoadOp>())
      factor.conditions.insert_range(conjunctsOf(load.getMask()));
    return factor;
  }

  AffineExpr bufferOf(AffineExpr step) const { return step % 2 * bufferWords; }

  /// Starts this thread's share of the tiles of `step` on its way.
  Staged gather(AffineExpr step) {
    Staged staged;
    for (unsigned side : {0, 1}) {
      const int64_t chunks = tile.rows[side] * tile.depth / tiling.lanes[side];
      for (int64_t first = 0; first < chunks; first += tile.threads)
        gatherChunk(side, step, (frame.thread + first) % chunks,
                    b.within(frame.thread + first, chunks), staged);
    }
    return staged;
  }

  void gatherChunk(unsigned side, AffineExpr step, AffineExpr chunk, Value isOwned,
                   Staged &staged) {
    const Factor &factor = factors[side];
    const bool alongDepth = tile.alongDepth[side];
    const int64_t lanes = tiling.lanes[side];
    const int64_t rowLanes = alongDepth ? 1 : lanes, depthLanes = alongDepth ? lanes : 1;
    const int64_t perLine = (alongDepth ? tile.depth : tile.rows[side]) / lanes;
    AffineExpr line =
        spreadOverBanks(chunk.floorDiv(perLine), perLine * lanes, product->pitch(side));
    AffineExpr column = chunk % perLine;
    AffineExpr word = bufferOf(step) + factor.start + line * product->pitch(side) + column * lanes;
    AffineExpr row = corner[1 + side] * (tile.rows[side] / rowLanes) + (alongDepth ? line : column);
    AffineExpr term = step * (tile.depth / depthLanes) + (alongDepth ? column : line);
    const int64_t terms = pointsOf(nest, tiling.depth) / depthLanes;

    Point point(frame);
    point.moveTo(tiling.batch, corner[0]);
    point.moveTo(tiling.rows[side], b.clamp(row, pointsOf(nest, tiling.rows[side]) / rowLanes),
                 rowLanes);
    point.moveTo(tiling.depth, b.clamp(term, terms), depthLanes);
    const Values masks = masksAt(point, factor, b.within(term, terms), lanes);

    auto load = factor.value.getDefiningOp<LoadOp>();
    if (load && tiny::elementOf(load.getTensor()).isF32() && target.hasAsyncCopy() &&
        llvm::all_equal(masks))
      if (Value address = point.commonAddress(load, masks.front()))
        return b.when(
            isOwned, [&] { target.copyAsync(b, b.evaluate(word), address, lanes, masks.front()); });
    Values values = point.at(factor.value);
    for (auto [value, mask] : llvm::zip(values, masks))
      value = b.select(mask, value, b.splat(b.getF32Type(), 0));
    staged.push_back({b.pack(values), word, isOwned});
  }

  /// Lanes that share their conditions share one mask.
  Values masksAt(Point &point, const Factor &factor, Value exists, int64_t lanes) {
    Values masks(lanes, exists);
    for (Value condition : factor.conditions) {
      const Values holds = point.at(condition);
      if (llvm::all_equal(holds) && llvm::all_equal(masks))
        masks.assign(lanes, b.both(masks.front(), holds.front()));
      else
        for (auto [mask, own] : llvm::zip(masks, holds))
          mask = b.both(mask, own);
    }
    return masks;
  }

  /// Afterwards the gathered tiles are complete, and the other buffer is free.
  void settle(const Staged &staged) {
    for (const Chunk &chunk : staged)
      b.when(chunk.isOwned, [&] { target.storeShared(b, chunk.lanes, b.evaluate(chunk.word)); });
    target.awaitCopies(b);
    target.barrier(b);
  }

  Values multiply(AffineExpr step, Values sums) {
    return product->multiply(b, frame.thread,
                             {bufferOf(step) + factors[0].start, bufferOf(step) + factors[1].start},
                             std::move(sums));
  }

  void storeResults(ArrayRef<Value> sums) {
    const int64_t lanes = std::gcd(product->run(), nest.getExtents()[tiling.rows[1].back()]);
    for (int64_t sum = 0; sum < std::ssize(sums); sum += lanes) {
      const std::array place = product->placeOf(frame.thread, sum);
      AffineExpr m = corner[1] * tile.rows[0] + place[0], n = corner[2] * tile.rows[1] + place[1];
      Value hasRow = b.within(m, pointsOf(nest, tiling.rows[0]));
      b.when(b.both(hasRow, b.within(n, pointsOf(nest, tiling.rows[1]))), [&] {
        Point point(frame);
        point.moveTo(tiling.batch, corner[0]);
        point.moveTo(tiling.rows[0], m);
        point.moveTo(tiling.rows[1], n.floorDiv(lanes), lanes);
        point.define(dot, sums.slice(sum, lanes));
        point.storeResults();
      });
    }
  }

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
  std::array<Factor, 2> factors;
  int64_t bufferWords = 0;
};

} // namespace

int64_t groupsOf(NestOp nest, const Tiling &tiling) { return productOf(tilesOf(nest, tiling)); }

void emitNest(Frame &frame, const Tiling &tiling) { ContractionEmitter(frame, tiling).emit(); }

} // namespace tinyc::compiler::gpu
