#include "tools/tinyc-run/images/Appearance.h"

#include <algorithm>

namespace tinyc::run {
namespace {

template <typename Sample>
Sample overWhite(Sample colour, Sample alpha, bool isPremultiplied) {
  constexpr auto white = +Raster<Sample>::white;
  if constexpr (std::is_integral_v<Sample>) {
    uint32_t own =
        isPremultiplied ? std::min(colour, alpha) : (uint32_t{colour} * alpha + white / 2) / white;
    return own + white - alpha;
  } else {
    return (isPremultiplied ? colour : colour * alpha) + white - alpha;
  }
}

template <typename Sample>
Raster<Sample> flatten(const Raster<Sample> &layer, bool isPremultiplied) {
  int64_t colours = layer.colours();
  Raster<Sample> flat(layer, colours);
  Sample *out = flat.samples.data();
  for (int64_t i = 0; i < layer.pixels(); ++i) {
    const Sample *pixel = layer.pixel(i);
    for (int64_t channel = 0; channel < colours; ++channel)
      *out++ = overWhite(pixel[channel], pixel[colours], isPremultiplied);
  }
  return flat;
}

template <typename Index>
Raster<uint8_t> paint(const Raster<Index> &indices, std::span<Colour> palette) {
  bool isGray = true;
  for (auto &[red, green, blue, alpha] : palette) {
    for (uint8_t *level : {&red, &green, &blue})
      *level = overWhite(*level, alpha, /*isPremultiplied=*/false);
    isGray &= red == green && green == blue;
  }
  Raster<uint8_t> painted(indices, isGray ? 1 : 3);
  uint8_t *out = painted.samples.data();
  for (Index index : indices.samples)
    for (int64_t channel = 0; channel < painted.channels; ++channel)
      *out++ = palette[index][channel];
  return painted;
}

template <typename To, typename From, typename Change>
Raster<To> changed(const Raster<From> &raster, Change change) {
  Raster<To> result(raster, raster.channels);
  std::ranges::transform(raster.samples, result.samples.begin(), change);
  return result;
}

} // namespace

AnyRaster appearanceOf(Image image) {
  return std::visit(
      [&](auto &raster) -> AnyRaster {
        if (!image.palette.empty())
          return paint(raster, image.palette);
        if (raster.hasAlpha())
          return flatten(raster, image.isPremultiplied);
        return std::move(raster);
      },
      image.raster);
}

AnyRaster withDepth(AnyRaster raster, int bits, bool keepsFractions) {
  constexpr int ratio = Raster<uint16_t>::white / Raster<uint8_t>::white;
  if (const auto *shallow = std::get_if<Raster<uint8_t>>(&raster); shallow && bits == 16)
    return changed<uint16_t>(*shallow, [](uint8_t level) { return level * ratio; });
  const auto *deep = std::get_if<Raster<uint16_t>>(&raster);
  if (!deep || bits == 16)
    return raster;
  if (keepsFractions)
    return changed<float>(*deep, [](float level) { return level / ratio; });
  return changed<uint8_t>(*deep, [](uint16_t level) { return level >> 8; });
}

} // namespace tinyc::run
