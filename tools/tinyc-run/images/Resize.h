#pragma once

#include "tools/tinyc-run/data/Array.h"
#include "tools/tinyc-run/images/Image.h"
#include "tools/tinyc-run/images/ImageOptions.h"
#include "tools/tinyc-run/support/Random.h"

namespace tinyc::run {

/// How an input holds an image.
struct ImageShape {
  int64_t height = 0, width = 0;
  /// 1 or 3.
  int64_t channels = 0;
  bool channelsLast = false;
};

/// Nothing, if the input's rows cannot be images.
std::optional<ImageShape> imageShapeOf(const Input &input);

/// Crops, resizes and lays out `image` as one row of an input, with the pixels that torchvision's
/// transforms give. `augmentation` is null outside training.
std::vector<uint8_t> fitImage(Image image, const ImageShape &shape, Resize resize,
                              Random *augmentation);

} // namespace tinyc::run
