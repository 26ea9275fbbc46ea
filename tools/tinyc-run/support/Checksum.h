#pragma once

#include <cstdint>
#include <string_view>
#include <zlib.h>

namespace tinyc::run {

/// The CRC-32 of some bytes, followed by `more`.
inline uint32_t extendChecksum(uint32_t checksum, std::string_view more) {
  return more.empty()
             ? checksum
             : crc32_z(checksum, reinterpret_cast<const Bytef *>(more.data()), more.size());
}

} // namespace tinyc::run
