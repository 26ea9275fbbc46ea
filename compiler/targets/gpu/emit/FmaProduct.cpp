// The threads form a grid over the tile, and each keeps up to 8 × 8 sums in registers. It reads its
// factors 16 bytes at a time, along whichever way they lie.

#include "compiler/targets/gpu/emit/Target.h"

namespace tinyc::compiler::gpu {
namespace {

constexpr int64_t lanes = 4;

class FmaProduct : public TileProduct {
public:
  FmaProduct(const Target &target, const TileShape &shape) : target(target), shape(shape) {
    counts[1] = shape.isChained ? shape.rows[1] / 4 : std::max(lanes, shape.sumsPerThread() / 8);
    counts[0] = shape.sumsPerThread() / counts[1];
  }

  int64_t run() const override { return runOf(1); }

  std::array<AffineExpr, 2> placeOf(AffineExpr thread, int64_t sum) const override {
    return {rowOf(0, thread, sum / counts[1]), rowOf(1, thread, sum % counts[1])};
  }

  Values multiply(Builder &b, AffineExpr thread, std::array<AffineExpr, 2> tiles,
                  Values sums) const override {
    return b.loop(shape.depth / lanes, sums, [&](AffineExpr iteration, Values next) {
      const Values lhs = read(b, 0, thread, tiles[0], iteration * lanes);
      const Values rhs = read(b, 1, thread, tiles[1], iteration * lanes);
      for (int64_t k = 0; k < lanes; ++k)
        for (auto [index, sum] : llvm::enumerate(next))
          sum = math::FmaOp::create(b, lhs[index / counts[1] * lanes + k],
                                    rhs[index % counts[1] * lanes + k], sum);
      return next;
    });
  }

private:
  int64_t runOf(unsigned factor) const {
    return shape.alongDepth[factor] ? 1 : std::min(lanes, counts[factor]);
  }

  /// Neighbouring threads take neighbouring runs of rows.
  AffineExpr rowOf(unsigned factor, AffineExpr thread, int64_t index) const {
    const int64_t across = shape.rows[1] / counts[1], run = runOf(factor);
    AffineExpr own = factor == 0 ? thread.floorDiv(across) : thread % across;
    return (own + index / run * (shape.rows[factor] / counts[factor])) * run + index % run;
  }

  /// The thread's rows of a factor, each at the `lanes` terms from `first` on.
  Values read(Builder &b, unsigned factor, AffineExpr thread, AffineExpr tile,
              AffineExpr first) const {
    auto load = [&](int64_t count, AffineExpr line, AffineExpr column) {
      return b.unpack(
          target.loadShared(b, count, b.evaluate(tile + line * shape.pitchOf(factor) + column)));
    };
    Values values(counts[factor] * lanes);
    for (int64_t index = 0; index < counts[factor]; index += runOf(factor)) {
      AffineExpr row = rowOf(factor, thread, index);
      if (shape.alongDepth[factor]) {
        llvm::copy(load(lanes, row, first), values.begin() + index * lanes);
        continue;
      }
      for (int64_t k = 0; k < lanes; ++k)
        for (auto [offset, value] : llvm::enumerate(load(runOf(factor), first + k, row)))
          values[(index + offset) * lanes + k] = value;
    }
    return values;
  }

  const Target &target;
  TileShape shape;
  /// A thread's rows of each factor.
  std::array<int64_t, 2> counts = {};
};

} // namespace

std::unique_ptr<TileProduct> makeFmaProduct(const Target &target, const TileShape &shape) {
  return std::make_unique<FmaProduct>(target, shape);
}

} // namespace tinyc::compiler::gpu
