#pragma once

#include "tools/tinyc-run/data/Array.h"
#include "tools/tinyc-run/images/Crop.h"

namespace tinyc::run {

/// How an input holds an image.
struct ImageShape : Extent {
  /// 1 or 3.
  int64_t channels = 0;
  bool channelsLast = false;
};

/// Nothing, if the input's rows cannot be images.
std::optional<ImageShape> imageShapeOf(const Input &input);

/// Crops and resizes gray or RGB, with the pixels that Pillow gives, and lays it out as one row of
/// an input. The result's samples are in the input's order.
AnyRaster fitImage(AnyRaster raster, const Window &window, Interpolation interpolation,
                   const ImageShape &shape);

} // namespace tinyc::run
