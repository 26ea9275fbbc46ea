// The first page of a TIFF file. Gray, RGB and palettes keep their numbers, at any depth. libtiff
// turns other colour spaces into 8-bit RGB.

#include "tools/tinyc-run/images/Codecs.h"
#include "tools/tinyc-run/images/TiffFile.h"
#include "tools/tinyc-run/support/Error.h"

#include <algorithm>

namespace tinyc::run {
namespace {

/// Reads the sample at an index from the start of a row, of a width that fills whole bytes.
template <typename Stored>
Stored loadWhole(const char *row, int64_t index) {
  return loadUnaligned<Stored>(row + index * sizeof(Stored));
}

/// Likewise for any other width. The highest bit comes first.
uint32_t loadPacked(const char *row, int64_t index, int bits) {
  uint32_t value = 0;
  for (int64_t bit = index * bits; bit < (index + 1) * bits; ++bit)
    value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
  return value;
}

class TiffDecoder {
public:
  TiffDecoder(const std::string &origin, std::string_view contents)
      : origin(origin), file(contents, "r") {
    require(file.get() != nullptr);
    extent = {file.field<uint32_t>(TIFFTAG_IMAGELENGTH), file.field<uint32_t>(TIFFTAG_IMAGEWIDTH)};
    bits = file.field<uint16_t>(TIFFTAG_BITSPERSAMPLE);
    bands = file.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    space = file.field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  }

  Decoded decode() {
    Decoded image;
    image.orientation = file.field<uint16_t>(TIFFTAG_ORIENTATION);
    image.isLossy = file.field<uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG;
    if (space > PHOTOMETRIC_PALETTE) {
      image.raster = readConverted(image.orientation);
      image.isPremultiplied = true;
      return image;
    }

    uint16_t extra = firstExtraBand();
    int64_t channels = countChannels(extra != EXTRASAMPLE_UNSPECIFIED);
    image.isPremultiplied = extra == EXTRASAMPLE_ASSOCALPHA;
    image.raster = readStored(channels);
    if (space == PHOTOMETRIC_MINISWHITE)
      std::visit([&](auto &raster) { invert(raster); }, image.raster);
    if (space == PHOTOMETRIC_PALETTE)
      image.palette = readPalette();
    else if (bits < 8)
      image.palette = grayPalette(bits);
    return image;
  }

private:
  template <typename... Parts>
  [[noreturn]] void failTiff(const Parts &...parts) const {
    fail(origin, ": cannot decode the TIFF image: ", parts...);
  }

  void require(bool succeeded) const {
    if (!succeeded)
      failTiff(file.problem());
  }

  uint16_t firstExtraBand() const {
    uint16_t count = 0, *kinds = nullptr;
    TIFFGetFieldDefaulted(file.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    return count > 0 ? kinds[0] : EXTRASAMPLE_UNSPECIFIED;
  }

  /// Three bands are RGB even if the file calls them gray, as those from mapping programs do.
  int64_t countChannels(bool hasAlpha) const {
    int64_t channels = space == PHOTOMETRIC_RGB ? 3 + hasAlpha : bands,
            colours = channels - hasAlpha;
    if (channels > bands || (colours != 1 && colours != 3) || (channels > 1 && bits < 8))
      failTiff("its ", counted(bands, "band"), " of ", counted(bits, "bit"),
               " are neither gray nor RGB; save such data as .npy");
    return channels;
  }

  AnyRaster readStored(int64_t channels) {
    auto format = file.field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
    bool isFloat = format == SAMPLEFORMAT_IEEEFP, isSigned = format == SAMPLEFORMAT_INT;
    bool isUnsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
    auto packed = [this](const char *row, int64_t index) { return loadPacked(row, index, bits); };
    if (isUnsigned && bits <= 8)
      return bits == 8 ? gather<uint8_t>(channels, loadWhole<uint8_t>)
                       : gather<uint8_t>(channels, packed);
    if (isUnsigned && bits <= 16)
      return bits == 16 ? gather<uint16_t>(channels, loadWhole<uint16_t>)
                        : gather<uint16_t>(channels, packed);
    if (isSigned && (bits == 8 || bits == 16))
      return bits == 8 ? gatherIntegers<int8_t>(channels) : gatherIntegers<int16_t>(channels);
    if (isSigned && (bits == 32 || bits == 64))
      return bits == 32 ? gatherIntegers<int32_t>(channels) : gatherIntegers<int64_t>(channels);
    if (isUnsigned && (bits == 32 || bits == 64))
      return bits == 32 ? gatherIntegers<uint32_t>(channels) : gatherIntegers<uint64_t>(channels);
    if (isFloat && (bits == 32 || bits == 64))
      return bits == 32 ? gather<float>(channels, loadWhole<float>)
                        : gather<float>(channels, loadWhole<double>);
    failTiff("its kind of ", bits, "-bit numbers is not supported");
  }

  template <typename Stored>
  AnyRaster gatherIntegers(int64_t channels) {
    return gather<float>(channels, [this](const char *row, int64_t index) {
      auto value = loadWhole<Stored>(row, index);
      if (static_cast<long double>(static_cast<float>(value)) != value)
        failTiff("the value ", value, " has more digits than f32 holds");
      return value;
    });
  }

  /// Puts the strips or tiles together, and the planes if each band has its own.
  template <typename Sample, typename Load>
  AnyRaster gather(int64_t channels, Load load) {
    TIFF *tiff = file.get();
    bool isTiled = TIFFIsTiled(tiff);
    bool isPlanar = file.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    int64_t step = isPlanar ? 1 : bands, taken = isPlanar ? 1 : channels;
    auto raster = allocateRaster<Sample>(origin, extent, channels);
    Extent block =
        isTiled
            ? Extent{file.field<uint32_t>(TIFFTAG_TILELENGTH),
                     file.field<uint32_t>(TIFFTAG_TILEWIDTH)}
            : Extent{std::min<int64_t>(file.field<uint32_t>(TIFFTAG_ROWSPERSTRIP), extent.height),
                     extent.width};
    checkExtent(origin, block, (step * bits + 7) / 8);
    int64_t stride = (block.width * step * bits + 7) / 8;
    std::vector<char> bytes(block.height * stride);

    auto readBlock = [&](int64_t top, int64_t left, int64_t plane) {
      int64_t height = std::min(block.height, extent.height - top),
              width = std::min(block.width, extent.width - left);
      tmsize_t size = isTiled
                          ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane),
                                                bytes.data(), std::ssize(bytes))
                          : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane),
                                                 bytes.data(), std::ssize(bytes));
      require(size >= height * stride);
      for (int64_t y = 0; y < height; ++y) {
        Sample *out = raster.row(top + y) + left * channels + plane;
        for (int64_t x = 0; x < width; ++x)
          for (int64_t band = 0; band < taken; ++band)
            out[x * channels + band] =
                static_cast<Sample>(load(&bytes[y * stride], x * step + band));
      }
    };
    for (int64_t plane = 0; plane < channels; plane += taken)
      for (int64_t top = 0; top < extent.height; top += block.height)
        for (int64_t left = 0; left < extent.width; left += block.width)
          readBlock(top, left, plane);
    return raster;
  }

  template <typename Sample>
  void invert(Raster<Sample> &raster) const {
    if constexpr (std::is_integral_v<Sample>)
      for (size_t i = 0; i < raster.samples.size(); i += raster.channels)
        raster.samples[i] ^= (1 << bits) - 1;
  }

  std::vector<Colour> readPalette() const {
    uint16_t *red = nullptr, *green = nullptr, *blue = nullptr;
    if (bits > 16 || bands > 1 || file.field<uint16_t>(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT ||
        !TIFFGetField(file.get(), TIFFTAG_COLORMAP, &red, &green, &blue))
      failTiff("its kind of palette is not supported");
    std::vector<Colour> palette(size_t{1} << bits);
    // Some programs write 8-bit colours, where the standard asks for 16.
    auto isWide = [&](const uint16_t *levels) {
      return std::ranges::max(std::span(levels, palette.size())) > 255;
    };
    int shift = isWide(red) || isWide(green) || isWide(blue) ? 8 : 0;
    auto narrow = [&](uint16_t level) { return static_cast<uint8_t>(level >> shift); };
    for (size_t i = 0; i < palette.size(); ++i)
      palette[i] = {narrow(red[i]), narrow(green[i]), narrow(blue[i]), 255};
    return palette;
  }

  /// Asking for the file's own orientation leaves the pixels as they lie.
  AnyRaster readConverted(Orientation orientation) {
    auto raster = allocateRaster<uint8_t>(origin, extent, 4);
    require(TIFFReadRGBAImageOriented(file.get(), extent.width, extent.height,
                                      reinterpret_cast<uint32_t *>(raster.samples.data()),
                                      orientation, /*stop_on_error=*/1));
    return raster;
  }

  const std::string &origin;
  const TiffFile file;
  Extent extent;
  int bits = 0, bands = 0;
  /// The photometric interpretation.
  uint16_t space = 0;
};

} // namespace

Decoded decodeTiff(const std::string &origin, std::string_view contents) {
  return TiffDecoder(origin, contents).decode();
}

} // namespace tinyc::run
