#include "tools/tinyc-run/images/Codecs.h"
#include "tools/tinyc-run/support/Error.h"

#include <algorithm>
#include <gd.h>

namespace tinyc::run {
namespace {

[[noreturn]] void failBmp(const std::string &origin) {
  fail(origin, ": cannot decode the BMP image: the file is truncated or damaged");
}

/// What must be known before libgd sees a file.
struct Header {
  Header(const std::string &origin, std::string_view contents) {
    auto field = [&]<typename T>(size_t offset, T &into) {
      if (offset + sizeof(T) > contents.size())
        failBmp(origin);
      into = loadUnaligned<T>(contents.data() + offset);
    };
    constexpr uint32_t sizeOnOs2 = 12, sizeWithAlpha = 56, bitFields = 3;
    uint32_t size = 0, compression = 0;
    field(10, start);
    field(14, size);
    if (size == sizeOnOs2) {
      std::array<uint16_t, 2> sides{};
      field(18, sides);
      extent = {sides[1], sides[0]};
      return;
    }
    std::array<int32_t, 2> sides{};
    field(18, sides);
    extent = {std::abs(int64_t{sides[1]}), sides[0]};
    startsAtTop = sides[1] < 0;
    field(28, bits);
    field(30, compression);
    if (compression == bitFields)
      masks.resize(size >= sizeWithAlpha ? 4 : 3);
    for (size_t i = 0; i < masks.size(); ++i)
      field(54 + 4 * i, masks[i]);
    if (masks.size() == 4 && masks.back() == 0)
      masks.pop_back();
  }

  Extent extent;
  uint32_t start = 0;
  uint16_t bits = 0;
  bool startsAtTop = false;
  /// Each channel's bits within a pixel, if the file states them.
  std::vector<uint32_t> masks;
};

/// The one kind that libgd does not read, and the only one that has transparency.
Raster<uint8_t> readBitFields(const std::string &origin, std::string_view contents,
                              const Header &header) {
  int64_t bytes = header.bits / 8, stride = (header.extent.width * bytes + 3) / 4 * 4;
  if ((bytes != 2 && bytes != 4) || std::ranges::count(header.masks, 0) > 0 ||
      header.start + header.extent.height * stride > std::ssize(contents))
    failBmp(origin);
  Raster<uint8_t> raster(header.extent, std::ssize(header.masks));
  for (int64_t y = 0; y < raster.height; ++y) {
    uint8_t *out = raster.row(header.startsAtTop ? y : raster.height - 1 - y);
    for (int64_t x = 0; x < raster.width; ++x) {
      uint32_t pixel = 0;
      std::memcpy(&pixel, &contents[header.start + y * stride + x * bytes], bytes);
      for (uint32_t mask : header.masks)
        *out++ = uint64_t{pixel & mask} * 255 / mask;
    }
  }
  return raster;
}

} // namespace

Decoded decodeBmp(const std::string &origin, std::string_view contents) {
  const Header header(origin, contents);
  checkExtent(origin, header.extent, sizeof(int));
  Decoded image;
  if (!header.masks.empty()) {
    image.raster = readBitFields(origin, contents, header);
    return image;
  }

  int size = std::min<size_t>(contents.size(), INT32_MAX);
  std::unique_ptr<gdImage, decltype(&gdImageDestroy)> read(
      gdImageCreateFromBmpPtr(size, const_cast<char *>(contents.data())), gdImageDestroy);
  if (!read)
    failBmp(origin);
  Raster<uint8_t> raster({read->sy, read->sx}, read->trueColor ? 3 : 1);
  uint8_t *out = raster.samples.data();
  for (int64_t y = 0; y < raster.height; ++y)
    if (read->trueColor)
      for (int pixel : std::span(read->tpixels[y], raster.width))
        for (int shift : {16, 8, 0})
          *out++ = pixel >> shift;
    else
      out = std::copy_n(read->pixels[y], raster.width, out);
  image.raster = std::move(raster);

  if (!read->trueColor)
    image.palette = blackPalette();
  for (int i = 0; i < read->colorsTotal; ++i)
    image.palette[i] = {static_cast<uint8_t>(read->red[i]), static_cast<uint8_t>(read->green[i]),
                        static_cast<uint8_t>(read->blue[i]), 255};
  return image;
}

} // namespace tinyc::run
