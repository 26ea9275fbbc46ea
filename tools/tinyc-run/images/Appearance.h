#pragma once

#include "tools/tinyc-run/images/Image.h"

namespace tinyc::run {

/// Gray or RGB, as a viewer shows it: with a palette's colours, and over white where transparent.
AnyRaster appearanceOf(Image image);

/// Brings whole numbers to a range of 8 or 16 bits. When it narrows, it keeps the low bits as a
/// fraction if asked to, and otherwise drops them.
AnyRaster withDepth(AnyRaster raster, int bits, bool keepsFractions);

} // namespace tinyc::run
