#include "tools/tinyc-run/images/Codecs.h"
#include "tools/tinyc-run/support/Error.h"

#include <algorithm>
#include <webp/demux.h>

namespace tinyc::run {

static Orientation findOrientation(const WebPDemuxer *chunks) {
  WebPChunkIterator exif{};
  if (!WebPDemuxGetChunk(chunks, "EXIF", 1, &exif))
    return upright;
  std::string_view data(reinterpret_cast<const char *>(exif.chunk.bytes), exif.chunk.size);
  WebPDemuxReleaseChunkIterator(&exif);
  return readExifOrientation(data);
}

Decoded decodeWebp(const std::string &origin, std::string_view contents) {
  auto require = [&](bool isIntact) {
    if (!isIntact)
      fail(origin, ": cannot decode the WebP image: the file is truncated or damaged");
  };
  const WebPData data{reinterpret_cast<const uint8_t *>(contents.data()), contents.size()};
  WebPBitstreamFeatures features{};
  require(WebPGetFeatures(data.bytes, data.size, &features) == VP8_STATUS_OK);
  auto raster = allocateRaster<uint8_t>(origin, {features.height, features.width}, 4);

  // To this decoder a still picture is an animation of one frame.
  std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo canvas{};
  uint8_t *frame = nullptr;
  int time = 0;
  require(decoder && WebPAnimDecoderGetInfo(decoder.get(), &canvas) &&
          Extent{canvas.canvas_height, canvas.canvas_width} == raster &&
          WebPAnimDecoderGetNext(decoder.get(), &frame, &time));
  std::copy_n(frame, raster.samples.size(), raster.samples.begin());

  constexpr int lossyFormat = 1;
  Decoded image;
  image.raster = std::move(raster);
  image.isLossy = features.format == lossyFormat;
  image.orientation = findOrientation(WebPAnimDecoderGetDemuxer(decoder.get()));
  return image;
}

} // namespace tinyc::run
