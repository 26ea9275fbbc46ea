#include "compiler/Architecture.h"
#include "compiler/nest/MatrixUnit.h"
#include "compiler/targets/cpu/TileProduct.h"

namespace tinyc::compiler::cpu {
namespace {

class VectorProduct final : public TileProduct {
public:
  explicit VectorProduct(const Machine &machine) : machine(machine), lanes(machine.lanes) {}

  void multiply(CodeBuilder &b, const Operands &tile) override {
    const Values arguments = {tile.left.pointer, tile.right.pointer, tile.sums.pointer, tile.depth,
                              tile.isFirst};
    b.callApart(arguments, [&](ValueRange own) {
      emitLoop(b, {{own[0], tile.left.stride},
                   {own[1], tile.right.stride},
                   {own[2], tile.sums.stride},
                   tile.rows,
                   tile.columns,
                   own[3],
                   own[4]});
    });
  }

private:
  void emitLoop(CodeBuilder &b, const Operands &tile) const {
    const int64_t vectors = tile.columns / lanes, steps = MatrixUnit(machine).wordStep;
    Type f32 = b.getF32Type();
    Values sums(tile.rows * vectors, b.splat(b.withLanes(f32, lanes), 0));
    sums = b.loop(b.index(0), tile.depth, steps, sums, [&](Value word, Values next) {
      const Words left = {tile.left.at(b, b.index(0), word), tile.left.stride},
                  right = {tile.right.at(b, word, b.index(0)), tile.right.stride};
      for (int64_t step = 0; step < steps; ++step) {
        const auto columns = llvm::map_to_vector(llvm::seq(vectors), [&](int64_t vector) {
          return b.load(right.at(b, step, vector * lanes), f32, lanes);
        });
        for (int64_t row = 0; row < tile.rows; ++row) {
          Value own = b.spread(b.load(left.at(b, row, step), f32, 1), lanes, operandType(b));
          for (auto [sum, column] :
               llvm::zip(MutableArrayRef(next).drop_front(row * vectors), columns))
            sum = accumulate(b, sum, own, column);
        }
      }
      return next;
    });

    auto slotOf = [&](int64_t i) { return tile.sums.at(b, i / vectors, i % vectors * lanes); };
    sums = b.choose(
        tile.isFirst, ValueRange(sums).getTypes(), [&] { return sums; },
        [&] {
          return llvm::map_to_vector(llvm::seq(std::ssize(sums)), [&](int64_t i) {
            return b.binary<arith::AddFOp>(b.load(slotOf(i), f32, lanes), sums[i]);
          });
        });
    for (auto [i, sum] : llvm::enumerate(sums))
      b.store(slotOf(static_cast<int64_t>(i)), sum);
  }

  Type operandType(CodeBuilder &b) const {
    const bool isPaired = machine.multiplier != Multiplier::Fma && !machine.isSimulated();
    return isPaired ? b.withLanes(b.getBF16Type(), 2 * lanes) : b.withLanes(b.getF32Type(), lanes);
  }

  Value accumulate(CodeBuilder &b, Value sum, Value left, Value right) const {
    if (machine.multiplier == Multiplier::Fma)
      return b.multiplyAdd(left, right, sum);
    if (machine.isSimulated())
      return simulatePairProducts(b, sum, left, right);
    auto asPairs = [&](Value words) -> Value {
      return LLVM::BitcastOp::create(b, operandType(b), words);
    };
    return LLVM::CallIntrinsicOp::create(b, sum.getType(),
                                         b.getStringAttr(machine.architecture->dotIntrinsic),
                                         ValueRange{sum, asPairs(right), asPairs(left)})
        .getResult(0);
  }

  const Machine &machine;
  int64_t lanes;
};

} // namespace

std::unique_ptr<TileProduct> makeVectorProduct(const Machine &machine) {
  return std::make_unique<VectorProduct>(machine);
}

Value simulatePairProducts(CodeBuilder &b, Value sum, Value left, Value right) {
  auto half = [&](Value words, bool isUpper) -> Value {
    Value bits = arith::BitcastOp::create(b, b.withLanes(b.getI32Type(), b.lanesOf(words)), words);
    bits = isUpper ? b.binary<arith::AndIOp>(bits, b.integer(b.getI32Type(), 0xffff0000))
                   : b.binary<arith::ShLIOp>(bits, b.integer(b.getI32Type(), 16));
    return arith::BitcastOp::create(b, words.getType(), bits);
  };
  for (const bool isUpper : {true, false})
    sum = math::FmaOp::create(b, half(left, isUpper), half(right, isUpper), sum);
  return sum;
}

} // namespace tinyc::compiler::cpu
