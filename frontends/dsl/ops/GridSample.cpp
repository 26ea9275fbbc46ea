// Sampling at positions that the graph computes: a gather for each neighbour.

#include "frontends/dsl/ops/Cubic.h"
#include "frontends/dsl/ops/Shared.h"

namespace tinyc {

using namespace dsl;

namespace {

/// One neighbour of each sampled point.
struct Neighbour {
  Tensor place, weight, exists;
};

/// Folds a coordinate back between the centres, or the outer edges, of the first and last elements.
Tensor reflect(Tensor x, int64_t size, bool alignsCorners) {
  const double low = alignsCorners ? 0 : -0.5, span = alignsCorners ? size - 1 : size;
  if (span == 0)
    return x * 0;
  Tensor distance = abs(x - low), within = distance - floor(distance / (2 * span)) * (2 * span);
  return low + where(within < span, within, 2 * span - within);
}

Tensor moveInside(Tensor x, int64_t size, const GridSampleOptions &options) {
  if (options.padding_mode == GridPadding::Zeros)
    return x;
  x = options.padding_mode == GridPadding::Reflection ? reflect(x, size, options.align_corners) : x;
  return clamp(x, {0, size - 1});
}

/// `unit` is from −1 to 1 along an axis of `size`.
std::vector<Neighbour> neighboursAlong(Tensor unit, int64_t size,
                                       const GridSampleOptions &options) {
  Tensor x = options.align_corners ? (unit + 1) / 2 * (size - 1) : ((unit + 1) * size - 1) / 2;
  auto at = [&](Tensor place, Tensor weight) {
    return Neighbour{to(place, DType::I64), weight, place >= 0 && place < size};
  };
  if (options.mode == Interpolation::Bicubic) {
    Tensor below = floor(x), t = x - below;
    auto beside = [&](int offset) { return moveInside(below + offset, size, options); };
    return {at(beside(-1), cubicFar(1 + t)), at(beside(0), cubicNear(t)),
            at(beside(1), cubicNear(1 - t)), at(beside(2), cubicFar(2 - t))};
  }
  x = moveInside(x, size, options);
  if (options.mode == Interpolation::Nearest)
    return {at(round(x), identity(1.0))};
  Tensor below = floor(x), t = x - below;
  return {at(below, 1 - t), at(below + 1, t)};
}

} // namespace

Tensor grid_sample(Operand x, Operand grid, GridSampleOptions options) {
  using enum Interpolation;
  Call call("grid_sample", x);
  Tensor input = call.floats(x), points = call.floats(grid, "the grid");
  const int64_t rank = input.dim() - 2;
  call.require((rank == 2 || rank == 3) && points.dim() == input.dim() &&
                   points.size(0) == input.size(0) && points.size(-1) == rank,
               "the operand and the grid need the shapes [N, C, H, W] and [N, h, w, 2], or those "
               "with one more axis, not ",
               input, " and ", points);
  call.require(options.mode == Nearest || options.mode == Bilinear ||
                   (options.mode == Bicubic && rank == 2),
               "'mode' must be 'nearest', 'bilinear' or, for pictures, 'bicubic'");

  // The grid names the last axis first.
  const std::vector<Tensor> units = chunk(reshape(points, {input.size(0), 1, -1, rank}), rank, -1);
  std::vector<Neighbour> all = {{identity(0), identity(1.0), identity(true)}};
  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t size = input.size(2 + axis);
    const std::vector<Neighbour> along =
        neighboursAlong(squeeze(units[rank - 1 - axis], -1), size, options);
    for (const Neighbour &outer : std::exchange(all, {}))
      for (const Neighbour &own : along)
        all.push_back({outer.place * size + own.place, outer.weight * own.weight,
                       outer.exists && own.exists});
  }
  Tensor total, flat = flatten(input, 2);
  for (auto [place, weight, exists] : all) {
    Tensor term = weight * where(exists, gatherAlong(call, flat, 2, place, place.size(2)), 0);
    total = total.defined() ? total + term : term;
  }
  Shape shape = points.shape();
  shape.pop_back();
  shape.insert(shape.begin() + 1, input.size(1));
  return call.result(reshape(total, shape));
}

} // namespace tinyc
