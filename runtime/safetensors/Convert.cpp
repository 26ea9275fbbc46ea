#include "runtime/safetensors/Convert.h"

#include "runtime/support/Bf16.h"

#include <bit>
#include <string.h>

namespace tinyc::runtime {
namespace {

float fromDouble(double value) { return static_cast<float>(value); }

float fromHalf(uint16_t bits) {
  const uint32_t exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
  const uint32_t rebiased = exponent == 0x1f ? 0xff : exponent + 127 - 15;
  const float magnitude = exponent ? std::bit_cast<float>(rebiased << 23 | fraction << 13)
                                   : static_cast<float>(fraction) * 0x1p-24F;
  return bits & 0x8000 ? -magnitude : magnitude;
}

int64_t fromInt(int32_t value) { return value; }

template <typename Stored, auto convertOne>
void convertAll(const char *stored, void *values, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    Stored element;
    memcpy(&element, stored + i * sizeof element, sizeof element);
    static_cast<decltype(convertOne(element)) *>(values)[i] = convertOne(element);
  }
}

} // namespace

Converter findConverter(const char *from, tinyc_dtype to) {
  static constexpr struct {
    char from[5];
    tinyc_dtype to;
    Converter converter;
  } conversions[] = {{"F64", TINYC_F32, convertAll<double, fromDouble>},
                     {"F16", TINYC_F32, convertAll<uint16_t, fromHalf>},
                     {"BF16", TINYC_F32, convertAll<uint16_t, fromBf16>},
                     {"I32", TINYC_I64, convertAll<int32_t, fromInt>}};
  for (const auto &conversion : conversions)
    if (conversion.to == to && strcmp(conversion.from, from) == 0)
      return conversion.converter;
  return nullptr;
}

} // namespace tinyc::runtime
