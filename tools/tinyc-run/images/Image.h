#pragma once

#include "tools/tinyc-run/images/Raster.h"
#include "tools/tinyc-run/support/Bytes.h"

#include <array>

namespace tinyc::run {

/// Red, green, blue and alpha.
using Colour = std::array<uint8_t, 4>;

/// A picture with the numbers that its file stores.
struct Image {
  AnyRaster raster;
  /// If there is one, the raster holds indices, and it has a colour for every possible one. Gray of
  /// fewer than 8 bits comes this way too.
  std::vector<Colour> palette;
  /// Whether the colours are already multiplied by their alpha.
  bool isPremultiplied = false;
  /// Whether compression has changed the numbers.
  bool isLossy = false;
};

/// `JPEG, PNG, ... or WebP`, for messages.
std::string imageFormatNames();

/// Whether a file that starts with these bytes is a picture in one of those formats.
bool hasImageSignature(std::string_view start);
/// Whether a file's extension, with its dot, is one that those formats use.
bool isImageExtension(std::string_view extension);
/// Whether a file that starts with these bytes is in a format that can hold 16 bits.
bool mayBeDeep(std::string_view start);

/// Goes by the contents, not the name, and turns the picture upright.
Image decodeImage(const std::string &origin, const Bytes &contents);

} // namespace tinyc::run
