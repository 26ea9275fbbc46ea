#include "tools/tinyc-run/images/Mask.h"

#include "tools/tinyc-run/images/Resize.h"
#include "tools/tinyc-run/support/Error.h"

#include <algorithm>

namespace tinyc::run {
namespace {

bool isWideInteger(const Input &input) {
  return input.type == Scalar::I32 || input.type == Scalar::I64;
}

/// The gray of each pixel; or its alpha, if the mask was drawn in that alone.
template <typename Sample>
Raster<Sample> singleChannel(const std::string &origin, Raster<Sample> raster) {
  if (raster.channels == 1)
    return raster;
  int64_t colours = raster.colours();
  auto varies = [&](int64_t first, int64_t end) {
    for (int64_t i = 1; i < raster.pixels(); ++i)
      if (!std::equal(raster.pixel(0) + first, raster.pixel(0) + end, raster.pixel(i) + first))
        return true;
    return false;
  };
  bool isInAlpha = raster.hasAlpha() && !varies(0, colours) && varies(colours, raster.channels);

  Raster<Sample> single(raster, 1);
  for (int64_t i = 0; i < raster.pixels(); ++i) {
    std::span colour(raster.pixel(i), colours);
    if (!isInAlpha && std::ranges::count(colour, colour.front()) != colours)
      fail(origin, ": a mask holds class numbers, but this one has the colour (",
           join(colour, ", "), ") at x ", i % raster.width, ", y ", i / raster.width,
           ". Save it with a palette, or in gray with each class's number as its level. If the "
           "input is for pictures, name it with --not-mask");
    single.samples[i] = raster.pixel(i)[isInAlpha ? colours : 0];
  }
  return single;
}

} // namespace

bool looksLikeMask(const Input &input, std::span<const Input> all) {
  if (imageShapeOf(input)->channels != 1)
    return false;
  std::string name = lowerCase(input.name);
  if (input.classes > 0 || input.type == Scalar::Bool || name.ends_with("mask") ||
      name.ends_with("masks"))
    return true;
  // Beside nothing but labels, it is what a classifier looks at.
  bool isClassified = all.size() > 1 && std::ranges::all_of(all, [&](const Input &other) {
                        return other.name == input.name || other.elements() == 1;
                      });
  return isWideInteger(input) && !isClassified;
}

bool mayIgnoreWhite(const Input &input) {
  return input.classes == 2 && (isWideInteger(input) || input.type == Scalar::U8);
}

Mask::Mask(std::string origin, Image image)
    : origin(std::move(origin)), isLossy(image.isLossy),
      numbers(std::visit(
          [&](auto &raster) -> AnyRaster { return singleChannel(this->origin, std::move(raster)); },
          image.raster)) {}

float Mask::highest() const {
  return std::visit([](const auto &raster) -> float { return std::ranges::max(raster.samples); },
                    numbers);
}

bool Mask::isBlank() const { return highest() == 0; }

bool Mask::isBlackAndWhite() const {
  float white = highest(), margin = white / 16;
  if (isLossy ? white < 128 : white != Raster<uint8_t>::white && white != Raster<uint16_t>::white)
    return false;
  int64_t ones = 0, dark = 0, middle = 0, light = 0;
  std::visit(
      [&](const auto &raster) {
        for (float level : raster.samples) {
          ones += level == 1;
          dark += level > 0 && level <= margin;
          middle += level > margin && level < white - margin;
          light += level >= white - margin;
        }
      },
      numbers);
  // Classes 0 and 1, with white for the pixels to ignore.
  bool isNumbered = ones > 0 && ones == dark && middle == 0;
  return isLossy || (light > middle && !isNumbered);
}

void Mask::setToOneAbove(float threshold) {
  std::visit(
      [&](auto &raster) {
        for (auto &level : raster.samples)
          level = level > threshold;
      },
      numbers);
}

AnyRaster Mask::classesFor(const Input &input, bool whiteIsOne) && {
  if ((input.classes == 0 && input.type != Scalar::Bool) || isBlank())
    return std::move(numbers);

  bool hasTwoClasses = input.type == Scalar::Bool || input.classes == 2;
  if (hasTwoClasses && (whiteIsOne || !mayIgnoreWhite(input)) && isBlackAndWhite())
    setToOneAbove(highest() / 2);
  else if (isLossy)
    fail(origin, ": lossy compression has changed this mask's class numbers; save it as PNG");
  else if (input.type == Scalar::Bool)
    setToOneAbove(0);
  else if (whiteIsOne && highest() > 1)
    fail(origin, ": holds class numbers, but the other masks of input ", quote(input.name),
         " are black and white");
  else if (input.type == Scalar::F32 && hasTwoClasses && highest() > 1)
    fail(origin, ": has the level ", highest(), ", but input ", quote(input.name),
         " has two classes. An input of type bool takes every level but 0 as true");
  return std::move(numbers);
}

} // namespace tinyc::run
