// Integer arithmetic. It wraps around, and a division by zero gives all ones.

#include "isa/Decoder.h"

#include <algorithm>

namespace fake_cuda {
namespace {

template <class T>
using UnsignedTwice = std::conditional_t<sizeof(T) == 2, uint32_t,
                                         std::conditional_t<sizeof(T) == 4, uint64_t, __uint128_t>>;

/// Extending by the sign of T makes the product right for signed numbers too.
template <class T>
UnsignedTwice<T> fullProduct(T a, T b) {
  return UnsignedTwice<T>(a) * UnsignedTwice<T>(b);
}

template <class T>
T quotient(T a, T b) {
  if constexpr (sizeof(T) < 8) // exact, and a division that vectorises
    return b == 0 ? T(-1) : T(int64_t(double(a) / double(b)));
  else if (std::is_signed_v<T> && b == T(-1))
    return -a;
  else
    return b == 0 ? T(-1) : a / b;
}

template <class T, class Product>
void decodeProduct(Decoder &decoder, Product) {
  using R = std::invoke_result_t<Product, T, T>;
  if (decoder.name() == "mul")
    decoder.lanewise(Product());
  else
    decoder.lanewise([](T a, T b, R c) -> R { return Product()(a, b) + c; });
}

void decodeMultiply(Decoder &decoder, Type type) {
  std::string_view part = decoder.takeAny({"lo", "hi", "wide"});
  if (part == "lo")
    return withUnsigned(decoder, type, [&]<class T>(T) {
      decodeProduct<T>(decoder, [](T a, T b) -> T { return a * b; });
    });
  withInteger(decoder, type, [&]<class T>(T) {
    if (part == "hi")
      decodeProduct<T>(decoder, [](T a, T b) { return T(fullProduct(a, b) >> bitsIn<T>); });
    if constexpr (sizeof(T) < 8)
      if (part == "wide")
        decodeProduct<T>(decoder, [](T a, T b) { return fullProduct(a, b); });
  });
}

} // namespace

bool decodeInteger(Decoder &decoder) {
  std::string_view name = decoder.name();
  if (name == "mul" || name == "mad") {
    decodeMultiply(decoder, decoder.takeType());
  } else if (name == "add" || name == "sub" || name == "neg") {
    withUnsigned(decoder, decoder.takeType(), [&]<class T>(T) {
      if (name == "add")
        decoder.lanewise([](T a, T b) -> T { return a + b; });
      else if (name == "sub")
        decoder.lanewise([](T a, T b) -> T { return a - b; });
      else
        decoder.lanewise([](T a) -> T { return -a; });
    });
  } else if (name == "div" || name == "rem" || name == "min" || name == "max" || name == "abs") {
    withInteger(decoder, decoder.takeType(), [&]<class T>(T) {
      if (name == "div")
        decoder.lanewise([](T a, T b) { return quotient(a, b); });
      else if (name == "rem")
        decoder.lanewise([](T a, T b) -> T { return b == 0 ? T(-1) : a - quotient(a, b) * b; });
      else if (name == "min")
        decoder.lanewise([](T a, T b) -> T { return a < b ? a : b; });
      else if (name == "max")
        decoder.lanewise([](T a, T b) -> T { return a < b ? b : a; });
      else if constexpr (std::is_signed_v<T>)
        decoder.lanewise([](T a) -> T { return a < 0 ? -a : a; });
    });
  } else {
    return false;
  }
  return true;
}

} // namespace fake_cuda
