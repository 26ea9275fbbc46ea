// Both libraries need an error handler that does not return. These throw, which is safe through
// their frames: every x86-64 function has unwind tables, and the guards free what they allocated.

#include "tools/tinyc-run/images/Image.h"

#include "tools/tinyc-run/support/Error.h"

#include <cstdio>
#include <jerror.h>
#include <jpeglib.h>
#include <png.h>

namespace tinyc::run {
namespace {

constexpr std::string_view jpegSignature = "\xff\xd8\xff", pngSignature = "\x89PNG\r\n\x1a\n";

Image allocate(const std::string &origin, int64_t height, int64_t width) {
  constexpr int64_t mostPixels = int64_t{1} << 28;
  if (height * width > mostPixels)
    fail(origin, ": the image is too large: ", width, " by ", height, " pixels");
  return {height, width, std::vector<uint8_t>(height * width * Image::channels)};
}

[[noreturn]] void failJpeg(j_common_ptr decoder) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  decoder->err->format_message(decoder, message.data());
  fail(*static_cast<const std::string *>(decoder->client_data),
       ": cannot decode the JPEG image: ", message.data());
}

/// libjpeg only warns of lost data, and paints it gray. The warnings let through lose no pixel.
void judgeJpegMessage(j_common_ptr decoder, int level) {
  int code = decoder->err->msg_code;
  if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
      code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL)
    failJpeg(decoder);
}

Image decodeJpeg(const std::string &origin, const Bytes &contents) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct decoder{};
  decoder.err = jpeg_std_error(&errors);
  errors.error_exit = failJpeg;
  errors.emit_message = judgeJpegMessage;
  decoder.client_data = const_cast<std::string *>(&origin);
  jpeg_create_decompress(&decoder);
  std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> guard(
      &decoder, jpeg_destroy_decompress);

  jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char *>(contents.data()), contents.size());
  jpeg_read_header(&decoder, TRUE);
  bool isCmyk = decoder.num_components == 4;
  decoder.out_color_space = isCmyk ? JCS_CMYK : JCS_RGB;
  Image image = allocate(origin, decoder.image_height, decoder.image_width);
  jpeg_start_decompress(&decoder);

  std::vector<uint8_t> inks(isCmyk ? 4 * image.width : 0);
  for (int64_t y = 0; y < image.height; ++y) {
    uint8_t *row = image.row(y), *scanline = isCmyk ? inks.data() : row;
    jpeg_read_scanlines(&decoder, &scanline, 1);
    // The inks are stored inverted, as Adobe's programs write them.
    for (size_t x = 0; x < inks.size(); x += 4)
      for (size_t channel = 0; channel < Image::channels; ++channel)
        *row++ = (inks[x + channel] * inks[x + 3] + 127) / 255;
  }
  return image;
}

class PngDecoder {
public:
  PngDecoder(const std::string &origin, std::string_view contents)
      : origin(origin), unread(contents),
        png(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, failPng, ignoreWarning)),
        info(png_create_info_struct(png)) {}
  PngDecoder(const PngDecoder &) = delete;
  PngDecoder &operator=(const PngDecoder &) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }

  Image decode() {
    if (!info)
      throw std::bad_alloc();
    png_set_read_fn(png, this, read);
    png_read_info(png, info);
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    Image image = allocate(origin, png_get_image_height(png, info), png_get_image_width(png, info));
    for (int pass = 0; pass < passes; ++pass)
      for (int64_t y = 0; y < image.height; ++y)
        png_read_row(png, image.row(y), nullptr);
    return image;
  }

private:
  [[noreturn]] static void failPng(png_structp png, const char *message) {
    fail(static_cast<PngDecoder *>(png_get_error_ptr(png))->origin,
         ": cannot decode the PNG image: ", message);
  }

  /// Warnings are about colour profiles and other chunks that hold no pixels.
  static void ignoreWarning(png_structp, const char *) {}

  static void read(png_structp png, unsigned char *destination, size_t size) {
    std::string_view &unread = static_cast<PngDecoder *>(png_get_io_ptr(png))->unread;
    if (size > unread.size())
      failPng(png, "the file is truncated");
    std::memcpy(destination, unread.data(), size);
    unread.remove_prefix(size);
  }

  const std::string &origin;
  std::string_view unread;
  png_structp png;
  png_infop info;
};

} // namespace

bool hasImageSignature(std::string_view start) {
  return start.starts_with(jpegSignature) || start.starts_with(pngSignature);
}

Image decodeImage(const std::string &origin, const Bytes &contents) {
  if (contents.view().starts_with(jpegSignature))
    return decodeJpeg(origin, contents);
  if (contents.view().starts_with(pngSignature))
    return PngDecoder(origin, contents.view()).decode();
  fail(origin,
       contents.size() == 0 ? ": the file is empty" : ": is neither a JPEG nor a PNG image");
}

} // namespace tinyc::run
