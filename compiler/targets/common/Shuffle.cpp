// A Feistel network permutes the numbers of some even count of bits. Applying it again until the
// result is in range, which is called cycle walking, permutes any smaller range.

#include "compiler/targets/common/Shuffle.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir::arith;

namespace tinyc::compiler {

static Value word(ImplicitLocOpBuilder &b, uint64_t bits) {
  return ConstantOp::create(b, b.getI64IntegerAttr(static_cast<int64_t>(bits)));
}

/// SplitMix64's finaliser.
static Value scramble(ImplicitLocOpBuilder &b, Value x) {
  auto fold = [&](Value v, uint64_t bits) -> Value {
    return XOrIOp::create(b, v, ShRUIOp::create(b, v, word(b, bits)));
  };
  for (auto [bits, factor] : {std::pair(30, 0xBF58476D1CE4E5B9), {27, 0x94D049BB133111EB}}) {
    x = fold(x, bits);
    x = MulIOp::create(b, x, word(b, factor));
  }
  return fold(x, 31);
}

/// The fewest pairs of bits, and at least one, that hold `number`.
static Value pairsOfBits(ImplicitLocOpBuilder &b, Value number) {
  Value pairs = word(b, 1);
  for (uint64_t step = 16; step > 0; step /= 2) {
    Value rest = ShRUIOp::create(b, number, word(b, 2 * step));
    Value isLonger = CmpIOp::create(b, CmpIPredicate::ne, rest, word(b, 0));
    number = SelectOp::create(b, isLonger, rest, number);
    pairs = SelectOp::create(b, isLonger, AddIOp::create(b, pairs, word(b, step)), pairs);
  }
  return pairs;
}

Value emitShuffle(ImplicitLocOpBuilder &b, Value place, Value size, Value key) {
  // Halves of fewer bits would favour some permutations.
  constexpr uint64_t rounds = 6, fewestHalfBits = 3;
  Value zero = word(b, 0), one = word(b, 1), fewest = word(b, fewestHalfBits);
  Value last = SubIOp::create(b, MaxSIOp::create(b, size, one), one);
  Value half = MaxSIOp::create(b, pairsOfBits(b, last), fewest);
  Value mask = SubIOp::create(b, ShLIOp::create(b, one, half), one);
  place = MaxSIOp::create(b, MinSIOp::create(b, place, last), zero);

  auto walk = scf::WhileOp::create(b, b.getI64Type(), place, /*beforeBuilder=*/nullptr,
                                   /*afterBuilder=*/nullptr);
  const OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(walk.getAfterBody());
  scf::YieldOp::create(b, walk.getAfterArguments());
  b.setInsertionPointToStart(walk.getBeforeBody());
  Value number = walk.getBeforeArguments().front();
  Value left = ShRUIOp::create(b, number, half), right = AndIOp::create(b, number, mask);
  for (uint64_t round = 0; round < rounds; ++round) {
    Value noise =
        scramble(b, AddIOp::create(b, AddIOp::create(b, key, word(b, round << 40)), right));
    left = std::exchange(right, XOrIOp::create(b, left, AndIOp::create(b, noise, mask)));
  }
  number = OrIOp::create(b, ShLIOp::create(b, left, half), right);
  scf::ConditionOp::create(b, CmpIOp::create(b, CmpIPredicate::ugt, number, last), number);
  return walk.getResult(0);
}

} // namespace tinyc::compiler
