// Threefry-2x32 with 13 rounds, the fewest that pass BigCrush (Salmon et al., "Parallel random
// numbers: as easy as 1, 2, 3"). It only adds, rotates and xors, so it vectorises everywhere.

#include "compiler/lower/Random.h"

namespace tinyc::compiler {
namespace {

using Words = std::array<Value, 2>;

Value shiftRight(BodyBuilder &b, Value x, unsigned bits) {
  return arith::ShRUIOp::create(b, x, b.integer(x.getType(), bits));
}

Value shiftLeft(BodyBuilder &b, Value x, unsigned bits) {
  return arith::ShLIOp::create(b, x, b.integer(x.getType(), bits));
}

Words split(BodyBuilder &b, Value x) {
  return {arith::TruncIOp::create(b, b.getI32Type(), x),
          arith::TruncIOp::create(b, b.getI32Type(), shiftRight(b, x, 32))};
}

Value join(BodyBuilder &b, Words words) {
  auto widen = [&](Value word) { return arith::ExtUIOp::create(b, b.getI64Type(), word); };
  return arith::OrIOp::create(b, widen(words[0]), shiftLeft(b, widen(words[1]), 32));
}

Words threefry(BodyBuilder &b, Words key, Words x) {
  constexpr unsigned rounds = 13, rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  auto add = [&](Value lhs, Value rhs) -> Value { return arith::AddIOp::create(b, lhs, rhs); };
  auto mix = [&](Value lhs, Value rhs) -> Value { return arith::XOrIOp::create(b, lhs, rhs); };
  const Value keys[] = {key[0], key[1],
                        mix(mix(key[0], key[1]), b.integer(b.getI32Type(), 0x1BD11BDA))};
  for (unsigned round = 0; round < rounds; ++round) {
    if (const unsigned injection = round / 4; round % 4 == 0)
      x = {add(x[0], keys[injection % 3]),
           add(x[1], add(keys[(injection + 1) % 3], b.integer(b.getI32Type(), injection)))};
    const unsigned bits = rotations[round % 8];
    x[0] = add(x[0], x[1]);
    x[1] = mix(x[0],
               arith::OrIOp::create(b, shiftLeft(b, x[1], bits), shiftRight(b, x[1], 32 - bits)));
  }
  return x;
}

} // namespace

Value hashKey(BodyBuilder &b, ArrayRef<Value> words) {
  Words key = split(b, words.front());
  for (Value word : words.drop_front())
    key = threefry(b, key, split(b, word));
  return join(b, key);
}

Value drawRandom(BodyBuilder &b, Value key, Value counter, Type type) {
  const Words bits = threefry(b, split(b, key), split(b, counter));
  if (!type.isF32())
    return shiftRight(b, join(b, bits), 1);
  return arith::MulFOp::create(b, arith::SIToFPOp::create(b, type, shiftRight(b, bits[1], 8)),
                               b.constant(type, 0x1p-24));
}

} // namespace tinyc::compiler
