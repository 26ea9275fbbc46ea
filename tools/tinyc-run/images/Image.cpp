#include "tools/tinyc-run/images/Image.h"

#include "tools/tinyc-run/images/Codecs.h"
#include "tools/tinyc-run/support/Error.h"

#include <algorithm>

namespace tinyc::run {
namespace {

using namespace std::string_view_literals;

bool isJpeg(std::string_view start) { return start.starts_with("\xff\xd8\xff"); }

bool isPng(std::string_view start) { return start.starts_with("\x89PNG\r\n\x1a\n"); }

/// Text can start with these two letters as well, so the size of the header must be plausible.
bool isBmp(std::string_view start) {
  return start.starts_with("BM") && start.size() >= 18 && start.substr(15, 3) == "\0\0\0"sv;
}

bool isTiff(std::string_view start) {
  return std::ranges::any_of(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
                             [&](std::string_view magic) { return start.starts_with(magic); });
}

bool isWebp(std::string_view start) {
  return start.starts_with("RIFF") && start.size() >= 12 && start.substr(8, 4) == "WEBP";
}

struct Codec {
  bool (*recognises)(std::string_view start);
  Decoded (*decode)(const std::string &origin, std::string_view contents);
};

constexpr auto codecs = std::to_array<Codec>({{isJpeg, decodeJpeg},
                                              {isPng, decodePng},
                                              {isBmp, decodeBmp},
                                              {isTiff, decodeTiff},
                                              {isWebp, decodeWebp}});

const Codec *findCodec(std::string_view start) {
  const auto *codec =
      std::ranges::find_if(codecs, [&](const Codec &each) { return each.recognises(start); });
  return codec == codecs.end() ? nullptr : codec;
}

template <typename Sample>
Raster<Sample> turnUpright(const Raster<Sample> &stored, Orientation orientation) {
  bool isTransposed = orientation >= 5;
  bool startsRight = orientation == 2 || orientation == 3 || orientation >= 7;
  bool startsBelow = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  int64_t first =
      (startsBelow ? stored.pixels() - stored.width : 0) + (startsRight ? stored.width - 1 : 0);
  int64_t across = startsRight ? -1 : 1, down = startsBelow ? -stored.width : stored.width;
  Extent extent = stored;
  if (isTransposed) {
    std::swap(across, down);
    std::swap(extent.height, extent.width);
  }

  Raster<Sample> turned(extent, stored.channels);
  Sample *out = turned.samples.data();
  for (int64_t y = 0; y < extent.height; ++y)
    for (int64_t x = 0; x < extent.width; ++x)
      out = std::copy_n(stored.pixel(first + y * down + x * across), stored.channels, out);
  return turned;
}

} // namespace

void checkExtent(const std::string &origin, Extent extent, int64_t bytesPerPixel) {
  constexpr int64_t mostPixels = int64_t{1} << 28, mostBytes = int64_t{1} << 30;
  if (extent.height <= 0 || extent.width <= 0)
    fail(origin, ": the image has no pixels");
  int64_t limit = std::min(mostPixels, mostBytes / bytesPerPixel);
  if (extent.height > limit / extent.width)
    fail(origin, ": the image is too large: ", extent.width, " by ", extent.height,
         " pixels, where the limit is ", limit, " in all");
}

std::vector<Colour> blackPalette() { return {256, Colour{0, 0, 0, 255}}; }

std::vector<Colour> grayPalette(int bits) {
  std::vector<Colour> palette = blackPalette();
  int white = (1 << bits) - 1;
  for (int level = 0; level <= white; ++level)
    std::fill_n(palette[level].begin(), 3, level * 255 / white);
  return palette;
}

std::string imageFormatNames() { return "JPEG, PNG, BMP, TIFF or WebP"; }

bool hasImageSignature(std::string_view start) { return findCodec(start) != nullptr; }

bool isImageExtension(std::string_view extension) {
  constexpr std::array known = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"};
  return std::ranges::count(known, lowerCase(extension)) > 0;
}

bool mayBeDeep(std::string_view start) { return isPng(start) || isTiff(start); }

Image decodeImage(const std::string &origin, const Bytes &contents) {
  if (contents.size() == 0)
    fail(origin, ": the file is empty");
  const Codec *codec = findCodec(contents.view());
  if (!codec)
    fail(origin, ": is not a ", imageFormatNames(), " image");

  Decoded decoded = codec->decode(origin, contents.view());
  if (decoded.orientation > upright && decoded.orientation <= 8)
    std::visit([&](auto &raster) { raster = turnUpright(raster, decoded.orientation); },
               decoded.raster);
  return std::move(static_cast<Image &>(decoded));
}

} // namespace tinyc::run
