// Logic, shifts and bit fields.

#include "isa/Decoder.h"

#include <algorithm>
#include <functional>

namespace fake_cuda {
namespace {

template <class Operation>
void decodeLogic(Decoder &decoder) {
  Type type = decoder.takeType();
  if (type.kind != Type::Predicate)
    return withUnsigned(decoder, type, [&]<class T>(T) {
      decoder.lanewise([](T a, T b) -> T { return Operation()(a, b); });
    });
  decoder.result(1);
  decoder.source(1);
  decoder.source(1);
  decoder.instruction.execute = [](const Instruction &instruction, Warp &warp, Mask mask) {
    const auto &slots = instruction.operands;
    warp.writePredicate(slots[0], mask,
                        Operation()(warp.predicate(slots[1]), warp.predicate(slots[2])));
  };
}

void decodeNot(Decoder &decoder) {
  Type type = decoder.takeType();
  if (type.kind == Type::Predicate)
    return decoder.lanewise([](bool a) { return !a; });
  withUnsigned(decoder, type, [&]<class T>(T) { decoder.lanewise([](T a) -> T { return ~a; }); });
}

// Unlike C++, PTX defines shifts by the width or more.
template <class T>
T shiftLeft(T a, uint32_t count) {
  return count >= bitsIn<T> ? 0 : T(a << count);
}

template <class T>
T shiftRight(T a, uint32_t count) {
  T most = a >> std::min<uint32_t>(count, bitsIn<T> - 1);
  return count >= bitsIn<T> ? most >> 1 : most;
}

template <class T>
T lowBits(uint32_t count) {
  return ~shiftLeft(T(-1), count);
}

template <class T>
T extractField(T a, uint32_t position, uint32_t length) {
  position &= 0xff;
  length &= 0xff;
  T field = shiftRight(a, position) & lowBits<T>(length);
  bool isNegative = std::is_signed_v<T> && length && (shiftRight(a, position + length - 1) & 1);
  return isNegative ? field | ~lowBits<T>(length) : field;
}

template <class T>
T insertField(T field, T into, uint32_t position, uint32_t length) {
  T mask = shiftLeft(lowBits<T>(length & 0xff), position & 0xff);
  return (into & ~mask) | (shiftLeft(field, position & 0xff) & mask);
}

template <class T>
T reverseBits(T a) {
  T reversed = 0;
  for (int bit = 0; bit < bitsIn<T>; ++bit)
    reversed |= (a >> bit & 1) << (bitsIn<T> - 1 - bit);
  return reversed;
}

uint32_t permuteBytes(uint32_t low, uint32_t high, uint32_t selectors) {
  auto pick = [&](int place) {
    uint32_t selector = selectors >> 4 * place;
    uint32_t byte = (selector & 4 ? high : low) >> 8 * (selector & 3) & 0xff;
    return (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * place;
  };
  return pick(0) | pick(1) | pick(2) | pick(3);
}

uint32_t lookUpBits(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  uint32_t result = 0;
  for (int row = 0; row < 8; ++row)
    if (table >> row & 1)
      result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

template <bool isLeft, bool clamps>
void decodeFunnelShift(Decoder &decoder) {
  decoder.lanewise([](uint32_t low, uint32_t high, uint32_t count) -> uint32_t {
    uint64_t both = uint64_t{high} << 32 | low;
    count = clamps ? std::min(count, 32U) : count % 32;
    return isLeft ? both << count >> 32 : both >> count;
  });
}

void decodeFunnelShift(Decoder &decoder) {
  bool isLeft = decoder.take("l"), clamps = decoder.take("clamp");
  decoder.require({"b32"});
  if ((!isLeft && !decoder.take("r")) || (!clamps && !decoder.take("wrap")))
    decoder.unknown();
  if (isLeft)
    clamps ? decodeFunnelShift<true, true>(decoder) : decodeFunnelShift<true, false>(decoder);
  else
    clamps ? decodeFunnelShift<false, true>(decoder) : decodeFunnelShift<false, false>(decoder);
}

template <class T>
void decodeUnsigned(Decoder &decoder) {
  std::string_view name = decoder.name();
  if (name == "shl")
    decoder.lanewise([](T a, uint32_t count) { return shiftLeft(a, count); });
  if constexpr (sizeof(T) >= 4) {
    if (name == "popc")
      decoder.lanewise([](T a) { return std::popcount(a); });
    else if (name == "clz")
      decoder.lanewise([](T a) { return std::countl_zero(a); });
    else if (name == "brev")
      decoder.lanewise([](T a) { return reverseBits(a); });
    else if (name == "bfi")
      decoder.lanewise([](T a, T b, uint32_t c, uint32_t d) { return insertField(a, b, c, d); });
  }
}

} // namespace

bool decodeBitwise(Decoder &decoder) {
  using Word = uint32_t;
  std::string_view name = decoder.name();
  if (name == "and") {
    decodeLogic<std::bit_and<>>(decoder);
  } else if (name == "or") {
    decodeLogic<std::bit_or<>>(decoder);
  } else if (name == "xor") {
    decodeLogic<std::bit_xor<>>(decoder);
  } else if (name == "not") {
    decodeNot(decoder);
  } else if (name == "shl" || name == "popc" || name == "clz" || name == "brev" || name == "bfi") {
    withUnsigned(decoder, decoder.takeType(), [&]<class T>(T) { decodeUnsigned<T>(decoder); });
  } else if (name == "shr" || name == "bfe") {
    withInteger(decoder, decoder.takeType(), [&]<class T>(T) {
      if (name == "shr")
        decoder.lanewise([](T a, Word count) { return shiftRight(a, count); });
      else if constexpr (sizeof(T) >= 4)
        decoder.lanewise([](T a, Word b, Word c) { return extractField(a, b, c); });
    });
  } else if (name == "shf") {
    decodeFunnelShift(decoder);
  } else if (name == "prmt") {
    decoder.require({"b32"});
    decoder.lanewise([](Word a, Word b, Word c) { return permuteBytes(a, b, c); });
  } else if (name == "lop3") {
    decoder.require({"b32"});
    decoder.lanewise([](Word a, Word b, Word c, Word d) { return lookUpBits(a, b, c, d); });
  } else {
    return false;
  }
  return true;
}

} // namespace fake_cuda
