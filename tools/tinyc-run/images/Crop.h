// The part of a picture that an input gets.

#pragma once

#include "tools/tinyc-run/images/ImageOptions.h"
#include "tools/tinyc-run/images/Raster.h"
#include "tools/tinyc-run/support/Random.h"

namespace tinyc::run {

/// Along one axis: the source's pixels [begin, begin + size) are scaled to `scaled` pixels, of
/// which `kept` are kept, from `skipped` on. All are whole, except for a partner of another size.
struct Span {
  double begin, size, scaled, skipped;
  int64_t kept;
};

struct Window {
  Span rows, columns;

  /// The same part of the scene, from a picture of the extent `to` and for an input of `target`.
  /// This window is one on a picture of the extent `from`.
  Window transferred(Extent from, Extent to, Extent target) const;
};

/// As the transforms of torchvision and timm choose it. `augmentation` is null outside training.
Window chooseWindow(Extent source, Extent target, const Fitting &fitting, Random *augmentation);

} // namespace tinyc::run
