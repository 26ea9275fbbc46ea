// libjpeg needs an error handler that does not return. This one throws, which is safe through its
// frames: every function has unwind tables, and the guard frees what it allocated.

#include "tools/tinyc-run/images/Codecs.h"
#include "tools/tinyc-run/support/Error.h"

#include <cstdio>
#include <jerror.h>
#include <jpeglib.h>

namespace tinyc::run {
namespace {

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

Orientation findOrientation(const jpeg_decompress_struct &decoder) {
  for (jpeg_saved_marker_ptr marker = decoder.marker_list; marker; marker = marker->next)
    if (std::string_view data(reinterpret_cast<const char *>(marker->data), marker->data_length);
        data.starts_with(exifPrefix))
      return readExifOrientation(data);
  return upright;
}

} // namespace

Decoded decodeJpeg(const std::string &origin, std::string_view contents) {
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
  jpeg_save_markers(&decoder, JPEG_APP0 + 1, UINT16_MAX);
  jpeg_read_header(&decoder, TRUE);
  bool isGray = decoder.num_components == 1, isCmyk = decoder.num_components == 4;
  decoder.out_color_space = isGray ? JCS_GRAYSCALE : isCmyk ? JCS_CMYK : JCS_RGB;
  auto raster =
      allocateRaster<uint8_t>(origin, {decoder.image_height, decoder.image_width}, isGray ? 1 : 3);
  jpeg_start_decompress(&decoder);

  std::vector<uint8_t> inks(isCmyk ? 4 * raster.width : 0);
  for (int64_t y = 0; y < raster.height; ++y) {
    uint8_t *row = raster.row(y), *scanline = isCmyk ? inks.data() : row;
    jpeg_read_scanlines(&decoder, &scanline, 1);
    // The inks are stored inverted, as Adobe's programs write them.
    for (size_t x = 0; x < inks.size(); x += 4)
      for (size_t channel = 0; channel < 3; ++channel)
        *row++ = (inks[x + channel] * inks[x + 3] + 127) / 255;
  }

  Decoded image;
  image.raster = std::move(raster);
  image.isLossy = true;
  image.orientation = findOrientation(decoder);
  return image;
}

} // namespace tinyc::run
