// Resizing, one axis at a time, with positions and weights that are known at compile time.

#include "frontends/dsl/ops/Cubic.h"
#include "frontends/dsl/ops/Shared.h"

#include <cmath>

namespace tinyc {

using namespace dsl;

namespace {

/// Each element of `x`, `factor` times along a new axis after `axis`.
Tensor repeat(Tensor x, int64_t axis, int64_t factor) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis + 1, factor);
  return expand(unsqueeze(x, axis + 1), shape);
}

/// Like `repeat`, but each copy leans toward the neighbour on its side. An edge is its own.
Tensor repeatLinearly(Tensor x, int64_t axis, int64_t factor) {
  if (x.size(axis) == 1)
    return repeat(x, axis, factor);
  Tensor edged =
      cat({slice(x, {.dim = axis, .end = 1}), x, slice(x, {.dim = axis, .start = -1})}, axis);
  edged = unsqueeze(edged, axis + 1);
  Tensor lean = appendAxes((arange(factor) + 0.5) / factor - 0.5, x.dim() - 1 - axis);
  Tensor neighbour = where(lean < 0, slice(edged, {.dim = axis, .end = -2}),
                           slice(edged, {.dim = axis, .start = 2}));
  return (1 - abs(lean)) * unsqueeze(x, axis + 1) + abs(lean) * neighbour;
}

/// How one axis goes from `from` elements to `to`.
class Resizer {
public:
  Resizer(const InterpolateOptions &options, int64_t from, int64_t to, std::optional<double> factor)
      : options(options), from(from), to(to),
        scale(options.align_corners ? (to > 1 ? (from - 1.0) / (to - 1) : 0)
              : factor              ? 1 / *factor
                                    : static_cast<double>(from) / to) {}

  Tensor apply(const Call &call, Tensor x, int64_t axis) const {
    if (from == to && (scale == 1 || !isCubic()))
      return x;
    if (!options.align_corners && !isCubic() && to % from == 0 &&
        scale == static_cast<double>(from) / to)
      return flatten((isNearest() ? repeat : repeatLinearly)(x, axis, to / from), axis, axis + 1);

    std::vector<std::vector<Tap>> windows;
    size_t taps = 0;
    for (int64_t place = 0; place < to; ++place)
      taps = std::max(taps, windows.emplace_back(tapsOf(place)).size());
    Shape places;
    std::vector<double> weights;
    for (std::vector<Tap> &window : windows) {
      window.resize(taps, {window.back().place, 0});
      for (Tap tap : window) {
        places.push_back(std::clamp<int64_t>(tap.place, 0, from - 1));
        weights.push_back(tap.weight);
      }
    }
    const auto count = static_cast<int64_t>(taps);
    Tensor picked = windowsAt(call, x, axis, places, count);
    if (isNearest())
      return squeeze(picked, axis + 1);
    return sum(picked * appendAxes(constant(weights, {to, count}), x.dim() - 1 - axis), axis + 1);
  }

private:
  struct Tap {
    int64_t place;
    double weight;
  };

  bool isCubic() const { return options.mode == Interpolation::Bicubic; }
  bool isNearest() const { return options.mode <= Interpolation::NearestExact; }

  std::vector<Tap> tapsOf(int64_t place) const {
    if (isNearest()) {
      // PyTorch rounds this product as a float.
      const float centre = options.mode == Interpolation::Nearest ? place : place + 0.5;
      return {{static_cast<int64_t>(centre * static_cast<float>(scale)), 1}};
    }
    if (options.antialias)
      return averagingTapsOf(place);
    double source = options.align_corners ? scale * place : scale * (place + 0.5) - 0.5;
    source = isCubic() ? source : std::max(source, 0.0);
    const auto below = static_cast<int64_t>(std::floor(source));
    const double t = source - below;
    if (!isCubic())
      return {{below, 1 - t}, {below + 1, t}};
    return {{below - 1, cubicFar(1 + t)},
            {below, cubicNear(t)},
            {below + 1, cubicNear(1 - t)},
            {below + 2, cubicFar(2 - t)}};
  }

  /// Pillow's filters, which widen as the picture shrinks.
  std::vector<Tap> averagingTapsOf(int64_t place) const {
    const double centre = scale * (place + 0.5), width = std::max(scale, 1.0);
    const double reach = (isCubic() ? 2 : 1) * width;
    std::vector<Tap> taps;
    double total = 0;
    for (auto own = std::max<int64_t>(std::llround(centre - reach), 0);
         own < std::min<int64_t>(std::llround(centre + reach), from); ++own) {
      const double d = std::abs(own + 0.5 - centre) / width;
      const double cubic = d < 1 ? cubicNear(d, -0.5) : cubicFar(std::min(d, 2.0), -0.5);
      total += taps.emplace_back(own, isCubic() ? cubic : std::max(1 - d, 0.0)).weight;
    }
    for (Tap &tap : taps)
      tap.weight /= total;
    return taps;
  }

  const InterpolateOptions &options;
  int64_t from, to;
  /// Source elements per result element.
  double scale;
};

void checkMode(const Call &call, Tensor input, const InterpolateOptions &options) {
  using enum Interpolation;
  const Interpolation mode = options.mode;
  const int64_t rank = mode == Linear                        ? 1
                       : mode == Bilinear || mode == Bicubic ? 2
                       : mode == Trilinear                   ? 3
                                                             : 0;
  call.require(rank ? input.dim() == rank + 2 : input.dim() >= 3,
               "this 'mode' needs an operand of ", rank ? compose(rank + 2) : "at least 3",
               " axes, not of shape ", input);
  call.require(rank || !options.align_corners,
               "'align_corners' goes only with a linear or cubic 'mode'");
  call.require(rank == 2 || !options.antialias,
               "'antialias' goes only with 'bilinear' and 'bicubic'");
}

} // namespace

Tensor upsample(Operand x, const Ints &scale_factor, UpsampleMode mode) {
  Call call("upsample", x);
  bool isNearest = mode == UpsampleMode::Nearest;
  Tensor result = isNearest ? call.tensor(x) : call.floats(x);
  call.require(isNearest ? result.dim() >= 3 : result.dim() == 4, "the operand needs ",
               isNearest ? "at least 3" : "4", " axes, but has shape ", result);
  int64_t axis = 2;
  for (int64_t factor : perAxis(call, "scale_factor", scale_factor, result.dim() - 2, 1)) {
    if (factor > 1)
      result = flatten((isNearest ? repeat : repeatLinearly)(result, axis, factor), axis, axis + 1);
    ++axis;
  }
  return call.result(result);
}

Tensor interpolate(Operand x, const InterpolateOptions &options) {
  constexpr double longestAxis = 1 << 26;
  Call call("interpolate", x);
  Tensor result = options.mode <= Interpolation::NearestExact ? call.tensor(x) : call.floats(x);
  checkMode(call, result, options);
  const int64_t rank = result.dim() - 2;
  std::vector<double> factors = options.scale_factor;
  call.require(options.size.values.empty() != factors.empty(),
               "give either 'size' or 'scale_factor'");
  Shape sizes = factors.empty() ? perAxis(call, "size", options.size, rank, 1) : Shape();
  if (factors.size() == 1)
    factors.assign(rank, options.scale_factor[0]);
  call.require(factors.empty() || std::ssize(factors) == rank,
               "'scale_factor' needs one number or ", rank, ", not ", factors.size());
  for (auto [axis, factor] : llvm::enumerate(factors)) {
    const double size = std::floor(result.size(2 + axis) * factor);
    call.require(size >= 1 && size <= longestAxis, "'scale_factor' ", factor, " gives axis ",
                 2 + axis, " of ", result, " the size ", size);
    sizes.push_back(size);
  }
  if (options.mode == Interpolation::Area)
    return call.result(poolAdaptively(call, result, sizes, /*takesLargest=*/false));
  for (int64_t axis = rank - 1; axis >= 0; --axis) {
    const auto factor = factors.empty() ? std::nullopt : std::optional(factors[axis]);
    result =
        Resizer(options, result.size(2 + axis), sizes[axis], factor).apply(call, result, 2 + axis);
  }
  return call.result(result);
}

} // namespace tinyc
