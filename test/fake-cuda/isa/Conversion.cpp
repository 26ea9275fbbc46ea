// mov, cvt and cvta.

#include "isa/Decoder.h"

#include <cmath>
#include <limits>

namespace fake_cuda {
namespace {

template <class Whole, class Part>
constexpr size_t partsIn = sizeof(Whole) / sizeof(Part);

template <class Whole, class Part>
void pack(const Instruction &instruction, Warp &warp, Mask mask) {
  const auto &slots = instruction.operands;
  warp.write<Whole>(slots[0], mask, [&](int lane) {
    Whole whole = 0;
    for (size_t i = 0; i < partsIn<Whole, Part>; ++i)
      whole |= Whole(warp.read<Part>(slots[i + 1])[lane]) << i * bitsIn<Part>;
    return whole;
  });
}

template <class Whole, class Part>
void unpack(const Instruction &instruction, Warp &warp, Mask mask) {
  auto whole = warp.read<Whole>(instruction.operands[partsIn<Whole, Part>]);
  for (size_t i = 0; i < partsIn<Whole, Part>; ++i)
    warp.write<Part>(instruction.operands[i], mask,
                     [&](int lane) { return whole[lane] >> i * bitsIn<Part>; });
}

template <class Whole, class Part>
void decodeVectorMove(Decoder &decoder) {
  if (decoder.peekOperand().kind == Operand::Vector) {
    decoder.result(bitsIn<Part>, partsIn<Whole, Part>);
    decoder.source(bitsIn<Whole>);
    decoder.instruction.execute = unpack<Whole, Part>;
  } else {
    decoder.result(bitsIn<Whole>);
    decoder.source(bitsIn<Part>, partsIn<Whole, Part>);
    decoder.instruction.execute = pack<Whole, Part>;
  }
}

void decodeMove(Decoder &decoder) {
  Type type = decoder.takeType();
  size_t parts = decoder.peekOperand(0).elements.size() + decoder.peekOperand(1).elements.size();
  if (type.kind == Type::Predicate)
    decoder.lanewise([](bool a) { return a; });
  else if (parts == 0)
    withUnsigned(decoder, type, [&]<class T>(T) { decoder.lanewise([](T a) { return a; }); });
  else if (type.bits == 32)
    decodeVectorMove<uint32_t, uint16_t>(decoder);
  else if (parts == 2)
    decodeVectorMove<uint64_t, uint32_t>(decoder);
  else
    decodeVectorMove<uint64_t, uint16_t>(decoder);
}

void decodeAddressConversion(Decoder &decoder) {
  bool fromGeneric = decoder.take("to");
  Space space = decoder.takeSpace();
  decoder.require({"u64"});
  decoder.result(64);
  decoder.source(64);
  decoder.addLiteral(64, fromGeneric ? -window(space) : window(space));
  decoder.instruction.execute = applyToLanes<std::plus<>, uint64_t, uint64_t, uint64_t>;
}

uint16_t toBf16(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <bool tiesAway>
uint32_t toTf32(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  uint32_t half = tiesAway ? 0x1000 : 0xfff + (bits >> 13 & 1);
  return (std::isnan(value) ? 0x7fffffff : bits + half) & 0xffffe000;
}

/// Returns false if neither type is one of the tensor cores' own.
bool decodeShortFloat(Decoder &decoder) {
  std::string_view type = decoder.takeAny({"bf16", "bf16x2", "tf32"});
  if (type.empty())
    return false;
  decoder.require({"f32"});
  std::string_view rounding = decoder.takeAny({"rn", "rna"});
  if (type == "bf16" && rounding.empty())
    decoder.lanewise([](uint16_t a) { return uint32_t{a} << 16; });
  else if (type == "bf16" && rounding == "rn")
    decoder.lanewise([](float a) { return toBf16(a); });
  else if (type == "bf16x2" && rounding == "rn")
    decoder.lanewise(
        [](float high, float low) { return uint32_t{toBf16(high)} << 16 | toBf16(low); });
  else if (type == "tf32" && rounding == "rna")
    decoder.lanewise([](float a) { return toTf32<true>(a); });
  else if (type == "tf32" && rounding == "rn")
    decoder.lanewise([](float a) { return toTf32<false>(a); });
  return true;
}

/// A whole number as a To. Integers saturate.
template <class To, class From>
To fromWhole(From whole) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_floating_point_v<To>)
    return whole;
  else if (std::isnan(whole)) // the ISA's rule
    return sizeof(From) == 8 || sizeof(To) == 8 ? To(uint64_t{1} << (bitsIn<To> - 1)) : 0;
  else
    return whole <= From(Limits::min())   ? Limits::min()
           : whole >= From(Limits::max()) ? Limits::max()
                                          : To(whole);
}

template <class To, class From>
void decodeRoundingToWhole(Decoder &decoder) {
  if (decoder.take("rzi"))
    decoder.lanewise([](From a) { return fromWhole<To>(std::trunc(a)); });
  else if (decoder.take("rni"))
    decoder.lanewise([](From a) { return fromWhole<To>(std::nearbyint(a)); });
  else if (decoder.take("rmi"))
    decoder.lanewise([](From a) { return fromWhole<To>(std::floor(a)); });
  else if (decoder.take("rpi"))
    decoder.lanewise([](From a) { return fromWhole<To>(std::ceil(a)); });
}

template <class To, class From>
void decodeNumeric(Decoder &decoder) {
  constexpr bool fromFloat = std::is_floating_point_v<From>, toFloat = std::is_floating_point_v<To>;
  if constexpr (fromFloat && (!toFloat || std::is_same_v<To, From>)) {
    decoder.takeFloatMode();
    if constexpr (toFloat)
      if (decoder.take("sat"))
        return decoder.lanewise([](From a) -> To { return a > 1 ? 1 : a > 0 ? a : 0; });
    decodeRoundingToWhole<To, From>(decoder);
  } else {
    bool mustRound = toFloat && (!fromFloat || sizeof(To) < sizeof(From));
    if (decoder.takeFloatMode() == mustRound)
      decoder.lanewise([](From a) { return To(a); });
  }
}

template <class Visit>
void withNumber(const Decoder &decoder, Type type, Visit visit) {
  if (type.kind == Type::Float)
    withFloat(decoder, type, visit);
  else if (type.bits == 8)
    type.kind == Type::Signed ? visit(int8_t()) : visit(uint8_t());
  else
    withInteger(decoder, type, visit);
}

void decodeConvert(Decoder &decoder) {
  if (decodeShortFloat(decoder))
    return;
  Type to = decoder.takeType(), from = decoder.takeType();
  decoder.allowWiderRegisters(to.kind == Type::Signed);
  withNumber(decoder, to, [&]<class To>(To) {
    withNumber(decoder, from, [&]<class From>(From) { decodeNumeric<To, From>(decoder); });
  });
}

} // namespace

bool decodeConversion(Decoder &decoder) {
  if (decoder.name() == "mov")
    decodeMove(decoder);
  else if (decoder.name() == "cvt")
    decodeConvert(decoder);
  else if (decoder.name() == "cvta")
    decodeAddressConversion(decoder);
  else
    return false;
  return true;
}

} // namespace fake_cuda
