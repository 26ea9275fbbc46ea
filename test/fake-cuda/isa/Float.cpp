// Arithmetic on f32 and f64. The approximate instructions are as exact as the C library here, which
// is more than the hardware promises.

#include "isa/Decoder.h"

#include <algorithm>
#include <cmath>

namespace fake_cuda {
namespace {

/// A NaN loses unless `keepsNan`, and -0 is less than +0.
template <bool isMax, bool keepsNan, class T>
T extreme(T a, T b) {
  bool less = (a < b) | ((a == b) & std::signbit(a));
  T ordered = less == isMax ? b : a;
  if (keepsNan)
    return std::isunordered(a, b) ? T(NAN) : ordered;
  return std::isnan(a) ? b : std::isnan(b) ? a : ordered;
}

template <class T, bool isMax>
void decodeExtreme(Decoder &decoder) {
  if (decoder.take("NaN"))
    decoder.lanewise([](T a, T b) { return extreme<isMax, true>(a, b); });
  else
    decoder.lanewise([](T a, T b) { return extreme<isMax, false>(a, b); });
}

template <class T>
void decodeExact(Decoder &decoder) {
  std::string_view name = decoder.name();
  if (name == "abs")
    return decoder.lanewise([](T a) { return std::abs(a); });
  if (name == "neg")
    return decoder.lanewise([](T a) { return -a; });
  if (name == "copysign")
    return decoder.lanewise([](T sign, T size) { return std::copysign(size, sign); });
  if (name == "min" || name == "max")
    return name == "max" ? decodeExtreme<T, true>(decoder) : decodeExtreme<T, false>(decoder);

  bool rounds = decoder.takeFloatMode();
  if (name == "add")
    decoder.lanewise([](T a, T b) { return a + b; });
  else if (name == "sub")
    decoder.lanewise([](T a, T b) { return a - b; });
  else if (name == "mul")
    decoder.lanewise([](T a, T b) { return a * b; });
  else if ((name == "fma" || name == "mad") && rounds)
    decoder.lanewise([](T a, T b, T c) { return std::fma(a, b, c); });
  else if (name == "div" && (rounds || decoder.take("full")))
    decoder.lanewise([](T a, T b) { return a / b; });
  else if (name == "rcp" && rounds)
    decoder.lanewise([](T a) { return 1 / a; });
  else if (name == "sqrt" && rounds)
    decoder.lanewise([](T a) { return std::sqrt(a); });
}

void decodeApproximate(Decoder &decoder) {
  std::string_view name = decoder.name();
  decoder.takeFloatMode();
  if (name == "div") // it multiplies by a reciprocal, which is zero for a huge divisor
    decoder.lanewise([](float a, float b) { return a * (std::abs(b) > 0x1p126F ? 0 : 1 / b); });
  else if (name == "rcp")
    decoder.lanewise([](float a) { return 1 / a; });
  else if (name == "sqrt")
    decoder.lanewise([](float a) { return std::sqrt(a); });
  else if (name == "rsqrt")
    decoder.lanewise([](float a) { return 1 / std::sqrt(a); });
  else if (name == "ex2")
    decoder.lanewise([](float a) { return std::exp2(a); });
  else if (name == "lg2")
    decoder.lanewise([](float a) { return std::log2(a); });
  else if (name == "sin")
    decoder.lanewise([](float a) { return std::sin(a); });
  else if (name == "cos")
    decoder.lanewise([](float a) { return std::cos(a); });
  else if (name == "tanh")
    decoder.lanewise([](float a) { return std::tanh(a); });
}

} // namespace

bool decodeFloat(Decoder &decoder) {
  constexpr std::string_view names[] = {"fma",  "add",   "mul", "sub",  "mad",     "div", "abs",
                                        "neg",  "min",   "max", "rcp",  "ex2",     "lg2", "sin",
                                        "sqrt", "rsqrt", "cos", "tanh", "copysign"};
  std::optional<Type> type = decoder.peekType();
  if (!type || type->kind != Type::Float || !std::ranges::count(names, decoder.name()))
    return false;
  decoder.takeType();
  if (type->bits == 32 && decoder.take("approx"))
    decodeApproximate(decoder);
  else
    withFloat(decoder, *type, [&]<class T>(T) { decodeExact<T>(decoder); });
  return true;
}

} // namespace fake_cuda
