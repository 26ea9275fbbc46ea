// The decoder of each format, and what they share. `origin` names the file in messages.

#pragma once

#include "tools/tinyc-run/images/Image.h"

namespace tinyc::run {

/// EXIF's number for the way that a picture lies in its file. From 2 to 8, it must be turned.
using Orientation = uint16_t;
constexpr Orientation upright = 1;

struct Decoded : Image {
  Orientation orientation = upright;
};

Decoded decodeBmp(const std::string &origin, std::string_view contents);
Decoded decodeJpeg(const std::string &origin, std::string_view contents);
Decoded decodePng(const std::string &origin, std::string_view contents);
Decoded decodeTiff(const std::string &origin, std::string_view contents);
Decoded decodeWebp(const std::string &origin, std::string_view contents);

/// What starts a block of EXIF data in a JPEG file, and in some others.
constexpr std::string_view exifPrefix("Exif\0\0", 6);
/// Upright, as in viewers, if the block is damaged.
Orientation readExifOrientation(std::string_view exif);

/// Fails if a picture is empty or too large. It is called before its memory is taken.
void checkExtent(const std::string &origin, Extent extent, int64_t bytesPerPixel);

template <typename Sample>
Raster<Sample> allocateRaster(const std::string &origin, Extent extent, int64_t channels) {
  checkExtent(origin, extent, channels * int64_t{sizeof(Sample)});
  return {extent, channels};
}

/// The palette of gray that has so few bits.
std::vector<Colour> grayPalette(int bits);
/// A palette for 8-bit indices, to be filled in.
std::vector<Colour> blackPalette();

} // namespace tinyc::run
