#include "tools/tinyc-run/images/Crop.h"

#include <algorithm>
#include <cmath>

namespace tinyc::run {
namespace {

Span cropped(double begin, double size, int64_t kept) {
  return {begin, size, static_cast<double>(kept), 0, kept};
}

Span centred(double size, double scaled, int64_t kept) {
  return {0, size, scaled, std::rint((scaled - kept) / 2), kept};
}

Window randomResizedCrop(Extent source, Extent target, Random &random) {
  constexpr double leastArea = 0.1, widest = 4.0 / 3;
  constexpr int attempts = 10;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    double area = source.pixels() * random.uniform(leastArea, 1);
    double ratio = std::pow(widest, random.uniform(-1, 1));
    int64_t width = std::lrint(std::sqrt(area * ratio)),
            height = std::lrint(std::sqrt(area / ratio));
    if (width > 0 && width <= source.width && height > 0 && height <= source.height)
      return {cropped(random.below(source.height - height + 1), height, target.height),
              cropped(random.below(source.width - width + 1), width, target.width)};
  }
  // A very long image: the largest centre with an allowed ratio.
  int64_t height = std::min(source.height, std::lrint(source.width * widest)),
          width = std::min(source.width, std::lrint(source.height * widest));
  int64_t top = (source.height - height) / 2, left = (source.width - width) / 2;
  return {cropped(top, height, target.height), cropped(left, width, target.width)};
}

/// The smallest extent in the proportions of `source` that covers `frame`, rounded down as in
/// torchvision.
Extent coverRoundingDown(Extent source, Extent frame) {
  if (source.width * frame.height > source.height * frame.width)
    return {frame.height, source.width * frame.height / source.height};
  return {source.height * frame.width / source.width, frame.width};
}

/// The same, rounded as timm does where the frame is not square.
Extent coverRounding(Extent source, Extent frame) {
  double ratio = std::min(static_cast<double>(source.height) / frame.height,
                          static_cast<double>(source.width) / frame.width);
  return {std::lrint(source.height / ratio), std::lrint(source.width / ratio)};
}

/// What the whole picture is scaled to, before its centre is taken.
Extent scaledExtent(Extent source, Extent target, const Fitting &fitting) {
  if (fitting.resize == Resize::ImageNet && !fitting.cropFraction)
    return coverRoundingDown(
        source, {std::lrint(target.height * 8.0 / 7), std::lrint(target.width * 8.0 / 7)});
  double fraction = fitting.cropFraction.value_or(1);
  Extent frame{static_cast<int64_t>(target.height / fraction),
               static_cast<int64_t>(target.width / fraction)};
  if (fitting.resize == Resize::Stretch)
    return frame;
  return frame.height == frame.width ? coverRoundingDown(source, frame)
                                     : coverRounding(source, frame);
}

} // namespace

Window Window::transferred(Extent from, Extent to, Extent target) const {
  auto transfer = [](const Span &span, int64_t oldSize, int64_t newSize, int64_t kept) {
    return Span{span.begin * newSize / oldSize, span.size * newSize / oldSize,
                span.scaled * kept / span.kept, span.skipped * kept / span.kept, kept};
  };
  return {transfer(rows, from.height, to.height, target.height),
          transfer(columns, from.width, to.width, target.width)};
}

Window chooseWindow(Extent source, Extent target, const Fitting &fitting, Random *augmentation) {
  if (fitting.resize == Resize::ImageNet && augmentation)
    return randomResizedCrop(source, target, *augmentation);
  Extent scaled = scaledExtent(source, target, fitting);
  return {centred(source.height, scaled.height, target.height),
          centred(source.width, scaled.width, target.width)};
}

} // namespace tinyc::run
