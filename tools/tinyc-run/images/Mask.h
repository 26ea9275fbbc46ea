// The class numbers that a mask's pixels stand for.

#pragma once

#include "tools/tinyc-run/data/Array.h"
#include "tools/tinyc-run/images/Image.h"

namespace tinyc::run {

/// Whether an input that is given pictures takes them as masks, unless an option says otherwise.
bool looksLikeMask(const Input &input, std::span<const Input> all);

/// Whether the input has two classes, and a type in which 255 could be an `ignore_index` too.
bool mayIgnoreWhite(const Input &input);

/// One number for each pixel: its index in the palette, or its level of gray.
class Mask {
public:
  /// Fails if the picture marks its classes by colour alone.
  Mask(std::string origin, Image image);

  bool isBlank() const;
  /// Whether it is white shapes on black, perhaps with soft edges or the noise of compression.
  bool isBlackAndWhite() const;

  /// The numbers for an input. A black and white mask gives 0 and 1 if the input has two classes,
  /// unless it `mayIgnoreWhite` and `whiteIsOne` is false.
  AnyRaster classesFor(const Input &input, bool whiteIsOne) &&;

private:
  float highest() const;
  void setToOneAbove(float threshold);

  std::string origin;
  bool isLossy;
  AnyRaster numbers;
};

} // namespace tinyc::run
