#pragma once

#include "tools/tinyc-run/support/Bytes.h"

#include <cstdint>
#include <vector>

namespace tinyc::run {

/// Eight-bit RGB, row by row.
struct Image {
  static constexpr int64_t channels = 3;
  int64_t height = 0, width = 0;
  std::vector<uint8_t> pixels;

  uint8_t *row(int64_t y) { return &pixels[y * width * channels]; }
  const uint8_t *row(int64_t y) const { return &pixels[y * width * channels]; }
};

/// Whether a file that starts with these bytes is a JPEG or a PNG image.
bool hasImageSignature(std::string_view start);

/// Goes by the contents, not the name. Gives what Pillow's `convert("RGB")` gives: transparency and
/// EXIF orientation are ignored.
Image decodeImage(const std::string &origin, const Bytes &contents);

} // namespace tinyc::run
