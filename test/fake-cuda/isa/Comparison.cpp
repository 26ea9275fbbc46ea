// setp and selp.

#include "isa/Decoder.h"

#include <cmath>

namespace fake_cuda {
namespace {

template <class T>
void decodeOrdered(Decoder &decoder) {
  // The second name of each is for unsigned types.
  auto is = [&](std::string_view name, std::string_view alias) {
    return decoder.take(name) || (std::is_unsigned_v<T> && decoder.take(alias));
  };
  if (decoder.take("eq"))
    decoder.lanewise([](T a, T b) { return a == b; });
  else if (decoder.take("ne"))
    decoder.lanewise([](T a, T b) -> bool { return (a < b) | (a > b); });
  else if (is("lt", "lo"))
    decoder.lanewise([](T a, T b) { return a < b; });
  else if (is("le", "ls"))
    decoder.lanewise([](T a, T b) { return a <= b; });
  else if (is("gt", "hi"))
    decoder.lanewise([](T a, T b) { return a > b; });
  else if (is("ge", "hs"))
    decoder.lanewise([](T a, T b) { return a >= b; });
}

template <class T>
void decodeFloatComparison(Decoder &decoder) {
  if (decoder.take("equ"))
    decoder.lanewise([](T a, T b) { return !std::islessgreater(a, b); });
  else if (decoder.take("neu"))
    decoder.lanewise([](T a, T b) { return a != b; });
  else if (decoder.take("ltu"))
    decoder.lanewise([](T a, T b) { return !(a >= b); });
  else if (decoder.take("leu"))
    decoder.lanewise([](T a, T b) { return !(a > b); });
  else if (decoder.take("gtu"))
    decoder.lanewise([](T a, T b) { return !(a <= b); });
  else if (decoder.take("geu"))
    decoder.lanewise([](T a, T b) { return !(a < b); });
  else if (decoder.take("num"))
    decoder.lanewise([](T a, T b) { return !std::isunordered(a, b); });
  else if (decoder.take("nan"))
    decoder.lanewise([](T a, T b) { return std::isunordered(a, b); });
  else
    decodeOrdered<T>(decoder);
}

} // namespace

bool decodeComparison(Decoder &decoder) {
  if (decoder.name() == "selp") {
    withUnsigned(decoder, decoder.takeType(), [&]<class T>(T) {
      decoder.lanewise([](T a, T b, bool first) { return first ? a : b; });
    });
    return true;
  }
  if (decoder.name() != "setp")
    return false;
  Type type = decoder.takeType();
  if (type.kind == Type::Float)
    withFloat(decoder, type, [&]<class T>(T) { decodeFloatComparison<T>(decoder); });
  else
    withInteger(decoder, type, [&]<class T>(T) { decodeOrdered<T>(decoder); });
  return true;
}

} // namespace fake_cuda
