// An executable that tinyc emits is tinyc-run, then a model's shared library, then this trailer.

#pragma once

#include <stdint.h>

namespace tinyc::abi {

struct PayloadTrailer {
  /// "tinycEX1" in the file; the digit is the format's version.
  static constexpr uint64_t expectedMagic = 0x315845'63796e6974;

  /// Where the library lies in the file.
  uint64_t offset = 0, bytes = 0;
  uint64_t magic = expectedMagic;
};

} // namespace tinyc::abi
