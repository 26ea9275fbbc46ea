// A Feistel network permutes the numbers of some even count of bits. Applying it again until the
// result is in range, which is called cycle walking, permutes any smaller range.

#include "compiler/targets/cpu/Shuffle.h"

namespace tinyc::compiler::cpu {

/// SplitMix64's finaliser.
static Value scramble(CodeBuilder &b, Value x) {
  auto fold = [&](Value v, int64_t bits) {
    return b.binary<arith::XOrIOp>(v, b.binary<arith::ShRUIOp>(v, b.index(bits)));
  };
  x = b.mul(fold(x, 30), static_cast<int64_t>(0xBF58476D1CE4E5B9));
  return fold(b.mul(fold(x, 27), static_cast<int64_t>(0x94D049BB133111EB)), 31);
}

Value emitShuffle(CodeBuilder &b, Value place, Value size, Value key) {
  // Halves of fewer bits would favour some permutations.
  constexpr int64_t rounds = 6, fewestHalfBits = 3;
  Value last = b.add(b.max(size, b.index(1)), b.index(-1));
  Value bits = b.binary<arith::SubIOp>(b.index(64), math::CountLeadingZerosOp::create(b, last));
  Value half = b.max(b.floorDivide(b.add(bits, b.index(1)), 2, false), b.index(fewestHalfBits));
  Value mask = b.add(b.binary<arith::ShLIOp>(b.index(1), half), b.index(-1));

  auto walk = scf::WhileOp::create(b, b.getI64Type(), b.max(b.min(place, last), b.index(0)),
                                   /*beforeBuilder=*/nullptr, /*afterBuilder=*/nullptr);
  const OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(walk.getAfterBody());
  scf::YieldOp::create(b, walk.getAfterArguments());
  b.setInsertionPointToStart(walk.getBeforeBody());
  Value number = walk.getBeforeArguments().front();
  Value left = b.binary<arith::ShRUIOp>(number, half),
        right = b.binary<arith::AndIOp>(number, mask);
  for (int64_t round = 0; round < rounds; ++round) {
    Value noise = scramble(b, b.add(b.add(key, b.index(round << 40)), right));
    left =
        std::exchange(right, b.binary<arith::XOrIOp>(left, b.binary<arith::AndIOp>(noise, mask)));
  }
  number = b.binary<arith::OrIOp>(b.binary<arith::ShLIOp>(left, half), right);
  scf::ConditionOp::create(b, b.compare(arith::CmpIPredicate::ugt, number, last), number);
  return walk.getResult(0);
}

} // namespace tinyc::compiler::cpu
