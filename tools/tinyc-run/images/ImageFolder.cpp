#include "tools/tinyc-run/images/ImageFolder.h"

#include "tools/tinyc-run/data/Convert.h"
#include "tools/tinyc-run/images/Appearance.h"
#include "tools/tinyc-run/images/Mask.h"
#include "tools/tinyc-run/images/Resize.h"
#include "tools/tinyc-run/support/Error.h"

#include <algorithm>
#include <cmath>

namespace tinyc::run {
namespace {

/// Within the rounding of either's sides.
bool haveSameProportions(Extent first, Extent second) {
  return std::abs(first.height * second.width - first.width * second.height) <=
         std::max({first.height, first.width, second.height, second.width});
}

bool holdsWholeFloats(const AnyRaster &raster) {
  const auto *floats = std::get_if<Raster<float>>(&raster);
  return floats && std::ranges::all_of(floats->samples, [](float x) { return std::trunc(x) == x; });
}

template <typename Sample>
void store(const std::string &origin, const Raster<Sample> &row, const Input &input,
           char *destination) {
  if (std::is_same_v<Sample, uint8_t> && input.type == Scalar::U8) {
    std::memcpy(destination, row.samples.data(), input.rowBytes());
    return;
  }
  using Number = std::conditional_t<std::is_integral_v<Sample>, int64_t, double>;
  int64_t size = sizeOf(input.type);
  for (Sample value : row.samples) {
    if (!storeNumber(Number{value}, input.type, destination))
      fail(origin, ": the pixel value ", value, " does not convert to ", nameOf(input.type),
           ", the type of input ", quote(input.name));
    if constexpr (std::is_floating_point_v<Sample>)
      if (!std::isfinite(value))
        fail(origin, ": a pixel has the value ", value);
    destination += size;
  }
}

} // namespace

ImageFolder::ImageFolder(ImageFiles files, const Input &input, const ImageReading &reading,
                         std::shared_ptr<const ImageFolder> leader)
    : ImageFiles(std::move(files)), target(*imageShapeOf(input)), reading(reading),
      leader(std::move(leader)), extents(rows()) {}

void ImageFolder::read(int64_t row, const Input &input, Random *augmentation,
                       char *destination) const {
  ImageShape shape = *imageShapeOf(input);
  std::string origin = originOf(row);
  Image image = decodeImage(origin, contentsOf(row));
  Extent extent = run::extentOf(image.raster);
  extents[row] = {static_cast<int32_t>(extent.height), static_cast<int32_t>(extent.width)};

  bool takesFractions = input.type == Scalar::F32;
  AnyRaster raster =
      reading.isMask && shape.channels == 1
          ? Mask(origin, std::move(image)).classesFor(input, reading.whiteIsOne)
          : withDepth(appearanceOf(std::move(image)), reading.pixelBits, takesFractions);
  bool staysWhole = !takesFractions && holdsWholeFloats(raster);
  raster = fitImage(std::move(raster), windowFor(row, extent, augmentation),
                    reading.isMask ? Interpolation::Nearest : reading.fitting.interpolation, shape);
  if (staysWhole)
    for (float &sample : std::get<Raster<float>>(raster).samples)
      sample = std::round(sample);
  std::visit([&](const auto &fitted) { store(origin, fitted, input, destination); }, raster);
}

std::string ImageFolder::originOf(int64_t row) const { return concat(pathOf(row), ": row ", row); }

Extent ImageFolder::extentOf(int64_t row) const {
  if (auto [height, width] = extents[row].load(); height > 0)
    return {height, width};
  return run::extentOf(decodeImage(originOf(row), contentsOf(row)).raster);
}

Window ImageFolder::windowFor(int64_t row, Extent own, Random *augmentation) const {
  if (leader) {
    Extent led = leader->extentOf(row);
    if (reading.isMask && own != led && own == Extent{led.width, led.height})
      fail(originOf(row), ": the mask is ", own.width, " by ", own.height, " pixels, but ",
           leader->pathOf(row), " is ", led.width, " by ", led.height,
           " once upright; an EXIF orientation may be turning only one of them");
    // A picture in other proportions shows another scene.
    if (reading.isMask || haveSameProportions(own, led))
      return chooseWindow(led, leader->target, reading.fitting, augmentation)
          .transferred(led, own, target);
  }
  return chooseWindow(own, target, reading.fitting, augmentation);
}

} // namespace tinyc::run
