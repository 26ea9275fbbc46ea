// Each bin of a region is the mean of a grid of bilinear samples. A grid of a fixed size is a
// gather of whole pixels. One that grows with the region has no bound, so it becomes two matrix
// products.

#include "frontends/dsl/ops/Boxes.h"
#include "frontends/dsl/ops/Shared.h"

#include <cmath>

namespace tinyc {

using namespace dsl;

namespace {

/// One axis of the regions, in pixels of their feature maps. Its tensors broadcast to
/// [picture, region, bin, 1].
struct Bins {
  /// `low`, `high` and the maps' `size` broadcast to [picture, region].
  Bins(Tensor low, Tensor high, Tensor size, int64_t count, bool isAligned)
      : size(appendAxes(size, 2)),
        width(appendAxes(isAligned ? high - low : maximum(high - low, 1), 2) / count),
        start(appendAxes(isAligned ? low - 0.5 : low, 2) + appendAxes(arange(count), 1) * width) {}

  struct Samples {
    Tensor place, weight;
  };
  /// Those `numbers` of a bin's `count`. One that is over a pixel outside counts as zero.
  Samples samples(Tensor numbers, Operand count) const {
    Tensor place = start + (numbers + 0.5) * width / count;
    return {minimum(maximum(place, 0), size - 1),
            where(place >= -1 && place <= size && numbers < count, 1.0 / count, 0)};
  }

  /// The two pixels around each of `count` samples.
  Samples taps(int64_t count) const {
    const auto [place, weight] = samples(arange(count), count);
    Tensor below = floor(place), above = minimum(below + 1, size - 1);
    return {to(cat({below, above}, -1), DType::I64),
            cat({weight * (1 - (place - below)), weight * (place - below)}, -1)};
  }

  /// The share of each of the `pixels` in a bin, with a sample for each pixel that the bin spans.
  Tensor shares(int64_t pixels) const {
    // Several samples are over half a pixel apart, so no more than these can reach one pixel.
    constexpr int64_t candidates = 5;
    Tensor pixel = arange(pixels), count = ceil(width);
    Tensor first = maximum(floor((pixel - 1 - start) * count / width - 0.5), 0),
           total = identity(0.0);
    for (int64_t next = 0; next < candidates; ++next) {
      const auto [place, weight] = samples(first + next, count);
      total += weight * relu(1 - abs(place - pixel));
    }
    return where(count > 0, total, 0);
  }

  Tensor size, width, start;
};

/// [picture, pixel, channel]
Tensor pixelsOf(const Call &call, const Operand &x) {
  Tensor map = call.floats(x);
  call.require(map.dim() == 4, "a feature map needs the shape [N, C, H, W], not ", map);
  return transpose(flatten(map, 2), 1, 2);
}

/// Each region's map starts at the pixel `origin`.
Tensor gatherRegions(const Call &call, Tensor pixels, Tensor origin, const Bins &down,
                     const Bins &across, int64_t ratio) {
  const Bins::Samples y = down.taps(ratio), x = across.taps(ratio);
  // To [picture, region, bin's row, bin's column, tap's row, tap's column].
  auto ofRow = [](Tensor own) { return appendAxes(unsqueeze(own, -2), 1); };
  auto ofColumn = [](Tensor own) { return unsqueeze(unsqueeze(own, -2), -4); };
  Tensor places =
      appendAxes(origin, 4) + ofRow(y.place * to(across.size, DType::I64)) + ofColumn(x.place);
  Tensor weights = appendAxes(flatten(ofRow(y.weight) * ofColumn(x.weight), 4), 1);
  Tensor list = appendAxes(flatten(places), 1);
  Shape shape = weights.shape();
  shape.back() = pixels.size(2);
  Tensor bins = sum(weights * reshape(gatherAlong(call, pixels, 1, list, list.size(1)), shape), 4);
  return permute(flatten(bins, 0, 1), {0, 3, 1, 2});
}

Boxes regionsOf(const Call &call, const Operand &boxes, int64_t pictures) {
  const Shape shape = shapeOf(boxes);
  call.require(shape.size() == 3 && shape[0] == pictures, "the boxes need the shape [", pictures,
               ", K, 4], not ", shape);
  return Boxes::of(call, detach(boxes));
}

} // namespace

Tensor roi_align(Operand x, Operand boxes, const RoiAlignOptions &options) {
  Call call("roi_align", x);
  Tensor maps = call.tensor(x), pixels = pixelsOf(call, x),
         corners = call.floats(boxes, "the boxes");
  const Shape bins = perAxis(call, "output_size", options.output_size, 2, 1);
  const int64_t pictures = maps.size(0), height = maps.size(2), width = maps.size(3);
  // Boxes that name their pictures see the batch as one tall picture.
  const bool isList = corners.dim() == 2;
  Tensor picture = identity(0);
  if (isList) {
    call.require(corners.size(1) == 5, "a list of boxes needs the shape [K, 5], not ", corners);
    const std::vector<Tensor> parts = split(unsqueeze(corners, 0), {1, 4}, 2);
    picture = call.checked(to(squeeze(parts[0], 2), DType::I64), pictures, "a box's picture");
    corners = parts[1];
    pixels = reshape(pixels, {1, -1, pixels.size(2)});
  }
  const Boxes regions = regionsOf(call, corners * options.spatial_scale, pixels.size(0));
  const Bins down(regions.y1, regions.y2, identity(height), bins[0], options.aligned),
      across(regions.x1, regions.x2, identity(width), bins[1], options.aligned);
  if (options.sampling_ratio > 0)
    return call.result(gatherRegions(call, pixels, picture * (height * width), down, across,
                                     options.sampling_ratio));

  Tensor rows = down.shares(height);
  if (isList)
    rows = flatten(
        where(appendAxes(picture, 3) == appendAxes(arange(pictures), 1), unsqueeze(rows, 3), 0), 3);
  Tensor grid = reshape(pixels, {pixels.size(0), -1, width, pixels.size(2)});
  return call.result(
      flatten(einsum("nkpy,nyxc,nkqx->nkcpq", {rows, grid, across.shares(width)}), 0, 1));
}

Tensor multi_scale_roi_align(const std::vector<Tensor> &levels, Operand boxes,
                             const MultiScaleRoiAlignOptions &options) {
  Call call("multi_scale_roi_align", boxes);
  call.require(!levels.empty(), "there are no feature maps");
  call.require(options.spatial_scale > 0 && options.canonical_scale > 0,
               "both scales must be positive");
  call.requireWithin("sampling_ratio", options.sampling_ratio, 1);
  const Shape bins = perAxis(call, "output_size", options.output_size, 2, 1);
  const auto pixels = llvm::map_to_vector(levels, [&](Tensor map) { return pixelsOf(call, map); });
  const Boxes given = regionsOf(call, boxes, levels[0].size(0));

  // Level n has the scale 2⁻ⁿ. The small term keeps a box of just the canonical size on its level.
  Tensor wanted = options.canonical_level +
                  log(sqrt(given.area()) / options.canonical_scale) / std::log(2) + 1e-6;
  Tensor scale, origin, height, width;
  double ownScale = options.spatial_scale;
  int64_t pixelsBefore = 0;
  for (Tensor map : levels) {
    auto choose = [&](Tensor &chosen, Operand own) {
      chosen = chosen.defined() ? where(wanted >= std::round(-std::log2(ownScale)), own, chosen)
                                : identity(own);
    };
    choose(scale, ownScale);
    choose(origin, pixelsBefore);
    choose(height, map.size(2));
    choose(width, map.size(3));
    ownScale /= 2;
    pixelsBefore += map.size(2) * map.size(3);
  }
  const Boxes regions = given.map([&](Tensor x) { return x * scale; });
  return call.result(gatherRegions(call, cat({pixels.begin(), pixels.end()}, 1), origin,
                                   Bins(regions.y1, regions.y2, height, bins[0], false),
                                   Bins(regions.x1, regions.x2, width, bins[1], false),
                                   options.sampling_ratio));
}

} // namespace tinyc
