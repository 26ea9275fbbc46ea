// What both detectors share: their data, anchors, the matching of boxes, and their coding. Every
// list has the shape [batch, entries, …].

#pragma once

#include "Settings.h"

namespace mlperf {

/// The entries of `list` at `places`, [batch, n].
Tensor pick(Tensor list, Tensor places);

/// Pictures with their objects. A label of -1 pads the list.
struct Scene {
  /// Declares the inputs. In training, half of the pictures are mirrored.
  Scene(int64_t height, int64_t width, int64_t mostObjects, int64_t classes, const Draws &draws);

  /// Mirrors axis `dim` of `x` where the picture is.
  Tensor mirrored(Tensor x, int64_t dim) const;
  Tensor clipped(Tensor corners) const;

  Tensor isMirrored, image, boxes, labels;
};

/// For each place of a feature map, three shapes of each of the `sizes`: [batch, anchors, 4].
Tensor anchorsOf(const Scene &scene, Tensor map, const std::vector<int64_t> &sizes);
/// A head's result, [batch, shapes · `values`, height, width], as a list of the anchors' values.
Tensor perAnchor(Tensor map, int64_t values);

/// For each candidate box, the object that it overlaps most.
struct Matches {
  Tensor object, isForeground, isBackground;
};
struct MatchOptions {
  /// An IoU from `high` on is foreground, and one below `low` background.
  double low, high;
  /// Each object's best candidates are foreground in any case.
  bool keepsBest;
};
Matches match(const Scene &scene, Tensor candidates, MatchOptions options);

/// A box as a shift and a logarithmic stretch of another.
struct BoxCoder {
  Tensor encode(Tensor boxes, Tensor references) const;
  Tensor decode(Tensor codes, Tensor references) const;

  double shiftWeight = 1, stretchWeight = 1;
};

Tensor hasSidesOf(Tensor boxes, double least);

/// Boxes with their scores and labels. `mask` is false for those that only pad the list.
struct Detections {
  /// The best `most` of those that no better one with the same label covers, by falling score.
  Detections suppressed(double threshold, int64_t most) const;
  static Detections joined(const std::vector<Detections> &parts);
  /// The padding gets the label -1, as in the data.
  std::vector<Named> outputs() const;

  Tensor boxes, scores, labels, mask;
};

} // namespace mlperf
