#include "tools/tinyc-run/images/Codecs.h"
#include "tools/tinyc-run/support/Cursor.h"
#include "tools/tinyc-run/support/Error.h"

#include <png.h>

namespace tinyc::run {
namespace {

class PngDecoder {
public:
  PngDecoder(const std::string &origin, std::string_view contents)
      : origin(origin), cursor(contents),
        png(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, failPng, ignoreWarning)),
        info(png_create_info_struct(png)) {}
  PngDecoder(const PngDecoder &) = delete;
  PngDecoder &operator=(const PngDecoder &) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }

  Decoded decode() {
    if (!info)
      throw std::bad_alloc();
    png_set_read_fn(png, &cursor, read);
    png_read_info(png, info);

    Decoded image;
    int bits = png_get_bit_depth(png, info);
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE)
      image.palette = readPalette();
    else if (bits < 8)
      image.palette = readGrayPalette(bits);
    else
      png_set_tRNS_to_alpha(png);
    png_set_packing(png);
    png_set_swap(png);
    image.raster = bits == 16 ? readRaster<uint16_t>() : readRaster<uint8_t>();
    image.orientation = readOrientation();
    return image;
  }

private:
  std::vector<Colour> readPalette() const {
    png_color *colours = nullptr;
    png_byte *alphas = nullptr;
    int count = 0, alphaCount = 0;
    png_get_PLTE(png, info, &colours, &count);
    png_get_tRNS(png, info, &alphas, &alphaCount, nullptr);
    std::vector<Colour> palette = blackPalette();
    for (int i = 0; i < count; ++i)
      palette[i] = {colours[i].red, colours[i].green, colours[i].blue,
                    i < alphaCount ? alphas[i] : png_byte{255}};
    return palette;
  }

  std::vector<Colour> readGrayPalette(int bits) const {
    std::vector<Colour> palette = grayPalette(bits);
    if (png_color_16 *transparent = nullptr;
        png_get_tRNS(png, info, nullptr, nullptr, &transparent))
      palette[transparent->gray % (1 << bits)].back() = 0;
    return palette;
  }

  template <typename Sample>
  AnyRaster readRaster() {
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    auto raster = allocateRaster<Sample>(
        origin, {png_get_image_height(png, info), png_get_image_width(png, info)},
        png_get_channels(png, info));
    for (int pass = 0; pass < passes; ++pass)
      for (int64_t y = 0; y < raster.height; ++y)
        png_read_row(png, reinterpret_cast<png_byte *>(raster.row(y)), nullptr);
    return raster;
  }

  Orientation readOrientation() {
    try {
      png_read_end(png, info); // The EXIF data may follow the pixels.
    } catch (const Error &) {  // NOLINT(bugprone-empty-catch): damage there loses none of them.
    }
    png_byte *exif = nullptr;
    png_uint_32 size = 0;
    return png_get_eXIf_1(png, info, &size, &exif)
               ? readExifOrientation({reinterpret_cast<const char *>(exif), size})
               : upright;
  }

  /// It must not return. Throwing through libpng is as safe as through libjpeg.
  [[noreturn]] static void failPng(png_structp png, const char *message) {
    fail(static_cast<PngDecoder *>(png_get_error_ptr(png))->origin,
         ": cannot decode the PNG image: ", message);
  }

  /// Warnings are about colour profiles and other chunks that hold no pixels.
  static void ignoreWarning(png_structp, const char *) {}

  static void read(png_structp png, unsigned char *destination, size_t size) {
    if (static_cast<Cursor *>(png_get_io_ptr(png))->read(destination, size) < size)
      failPng(png, "the file is truncated");
  }

  const std::string &origin;
  Cursor cursor;
  png_structp png;
  png_infop info;
};

} // namespace

Decoded decodePng(const std::string &origin, std::string_view contents) {
  return PngDecoder(origin, contents).decode();
}

} // namespace tinyc::run
