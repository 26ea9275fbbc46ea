#include "Detection.h"

#include <algorithm>
#include <cmath>

namespace mlperf {
namespace {

/// Both are pairs of x and y.
struct Extents {
  explicit Extents(Tensor boxes) {
    const std::vector<Tensor> corners = chunk(boxes, 2, -1);
    size = corners[1] - corners[0];
    centre = corners[0] + 0.5 * size;
  }

  Tensor centre, size;
};

} // namespace

Tensor pick(Tensor list, Tensor places) {
  Shape shape = list.shape();
  shape[1] = places.size(1);
  while (places.dim() < list.dim())
    places = unsqueeze(places, -1);
  return gather(list, 1, expand(places, shape));
}

Scene::Scene(int64_t height, int64_t width, int64_t mostObjects, int64_t classes,
             const Draws &draws)
    : image(input("image", {height, width, 3}, DType::U8)), boxes(input("boxes", {mostObjects, 4})),
      labels(input("labels", {mostObjects}, DType::I64)) {
  labels = checked(labels, labels >= -1 && labels < classes,
                   "a label is outside [-1, " + std::to_string(classes) + ")");
  boxes = checked(boxes, unsqueeze(labels < 0 || hasSidesOf(clipped(boxes), 1e-3), 2),
                  "a box covers nothing of its picture");
  if (!training())
    return;
  isMirrored = draws.uniform("mirror", {image.size(0), 1, 1}) < 0.5;
  image = mirrored(image, 2);
  Tensor swapped = index_select(boxes, 2, constant({2, 1, 0, 3}, {4}, DType::I64));
  boxes = where(isMirrored, where(remainder(arange(4), 2) == 0, width - swapped, swapped), boxes);
}

Tensor Scene::mirrored(Tensor x, int64_t dim) const {
  return training() ? where(unsqueeze(isMirrored, -1), flip(x, dim), x) : x;
}

Tensor Scene::clipped(Tensor corners) const {
  const int64_t height = image.size(1), width = image.size(2);
  return minimum(relu(corners), constant({width, height, width, height}, {4}));
}

Tensor anchorsOf(const Scene &scene, Tensor map, const std::vector<int64_t> &sizes) {
  std::vector<double> shapes;
  for (const double aspect : {0.5, 1.0, 2.0})
    for (const int64_t size : sizes) {
      const double half = static_cast<double>(size) / 2;
      const double x = std::nearbyint(half / std::sqrt(aspect)),
                   y = std::nearbyint(half * std::sqrt(aspect));
      shapes.insert(shapes.end(), {-x, -y, x, y});
    }
  const int64_t down = scene.image.size(1) / map.size(2),
                across = scene.image.size(2) / map.size(3);
  Tensor all = reshape(arange(map.size(2)), {-1, 1, 1, 1}) * constant({0, down, 0, down}, {4}) +
               reshape(arange(map.size(3)), {-1, 1, 1}) * constant({across, 0, across, 0}, {4}) +
               constant(shapes, {3 * std::ssize(sizes), 4});
  return expand(reshape(all, {1, -1, 4}), {map.size(0), all.numel() / 4, 4});
}

Tensor perAnchor(Tensor map, int64_t values) {
  return reshape(permute(map, {0, 2, 3, 1}), {map.size(0), -1, values});
}

Matches match(const Scene &scene, Tensor candidates, MatchOptions options) {
  Tensor isObject = unsqueeze(scene.labels >= 0, 2);
  Tensor overlaps = where(isObject, box_iou(scene.boxes, candidates), -1);
  const auto [overlap, object] = max(overlaps, 1);
  Tensor isForeground = overlap >= options.high;
  if (options.keepsBest)
    isForeground = isForeground || amax(isObject && overlaps == amax(overlaps, 2, true), 1);
  return {object, isForeground, overlap < options.low && !isForeground};
}

Tensor BoxCoder::encode(Tensor boxes, Tensor references) const {
  const Extents box(boxes), reference(references);
  return cat({shiftWeight * (box.centre - reference.centre) / reference.size,
              stretchWeight * log(box.size / reference.size)},
             -1);
}

Tensor BoxCoder::decode(Tensor codes, Tensor references) const {
  const Extents reference(references);
  const std::vector<Tensor> parts = chunk(codes, 2, -1);
  Tensor centre = reference.centre + parts[0] / shiftWeight * reference.size;
  Tensor half =
      0.5 * exp(clamp(parts[1] / stretchWeight, {.max = std::log(1000.0 / 16)})) * reference.size;
  return cat({centre - half, centre + half}, -1);
}

Tensor hasSidesOf(Tensor boxes, double least) { return amin(Extents(boxes).size, -1) >= least; }

Detections Detections::suppressed(double threshold, int64_t most) const {
  const auto [kept, isKept] = nms(boxes, scores,
                                  {.iou_threshold = threshold,
                                   .top_k = std::min(most, scores.size(1)),
                                   .idxs = labels,
                                   .mask = mask});
  return {pick(boxes, kept), pick(scores, kept), pick(labels, kept), isKept};
}

Detections Detections::joined(const std::vector<Detections> &parts) {
  auto join = [&](Tensor Detections::*field) {
    std::vector<Tensor> all(parts.size());
    std::ranges::transform(parts, all.begin(), field);
    return cat(all, 1);
  };
  return {join(&Detections::boxes), join(&Detections::scores), join(&Detections::labels),
          join(&Detections::mask)};
}

std::vector<Named> Detections::outputs() const {
  return {{"found_boxes", boxes},
          {"found_scores", where(mask, scores, 0)},
          {"found_labels", where(mask, labels, -1)}};
}

} // namespace mlperf
