#pragma once

#include <bit>
#include <stdint.h>

namespace tinyc::runtime {

inline float fromBf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

/// To the nearest, or else to the even one.
inline uint16_t toBf16(float value) {
  constexpr uint16_t nan = 0x7fc0;
  const auto bits = std::bit_cast<uint32_t>(value);
  return __builtin_isnan(value) ? nan : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

} // namespace tinyc::runtime
