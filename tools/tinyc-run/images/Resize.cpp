#include "tools/tinyc-run/images/Resize.h"

#include <algorithm>
#include <cmath>

namespace tinyc::run {
namespace {

constexpr int64_t rgb = 3;

/// How weighted samples are added up and rounded, as in Pillow.
template <typename Sample>
struct Arithmetic {
  using Sum = double;
  static constexpr Sum start = 0;

  static Sum weight(double share) { return share; }
  static Sample finish(Sum sum) {
    if constexpr (std::is_integral_v<Sample>)
      sum = std::clamp<Sum>(sum + 0.5, 0, Raster<Sample>::white);
    return static_cast<Sample>(sum);
  }
};

template <>
struct Arithmetic<uint8_t> {
  using Sum = int32_t;
  static constexpr int fractionBits = 22;
  static constexpr Sum start = 1 << (fractionBits - 1);

  static Sum weight(double share) { return std::lround(share * (1 << fractionBits)); }
  static uint8_t finish(Sum sum) { return std::clamp(sum >> fractionBits, 0, 255); }
};

double triangle(double distance) { return std::max(1 - distance, 0.0); }

/// Keys' cubic, with a = -0.5.
double cubic(double distance) {
  if (distance < 1)
    return (1.5 * distance - 2.5) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * -0.5 : 0;
}

/// The weights along one axis. The kernel widens when it shrinks, so that nothing aliases.
template <typename Sample>
class Filter {
public:
  using Weight = Arithmetic<Sample>::Sum;

  struct Taps {
    int64_t first;
    std::span<const Weight> weights;
  };

  Filter(const Span &span, int64_t available, Interpolation interpolation) {
    bool isCubic = interpolation == Interpolation::Bicubic;
    double scale = span.size / span.scaled, stretch = std::max(scale, 1.0);
    double radius = isCubic ? 2 * stretch : stretch;
    int64_t origin = std::floor(span.begin),
            size = std::min<int64_t>(std::ceil(span.begin + span.size), available) - origin;
    std::vector<double> heights;
    starts.push_back(0);
    for (int64_t i = 0; i < span.kept; ++i) {
      double centre = span.begin - origin + (span.skipped + i + 0.5) * scale, total = 0;
      int64_t first = std::max<int64_t>(std::floor(centre - radius + 0.5), 0),
              end = std::min<int64_t>(std::floor(centre + radius + 0.5), size);
      heights.clear();
      for (int64_t x = first; x < end; ++x) {
        double distance = std::abs(x - centre + 0.5) * (1 / stretch);
        total += heights.emplace_back(isCubic ? cubic(distance) : triangle(distance));
      }
      for (double height : heights)
        weights.push_back(Arithmetic<Sample>::weight(height / total));
      firsts.push_back(origin + first);
      starts.push_back(weights.size());
    }
  }

  Taps operator[](int64_t i) const {
    return {firsts[i], std::span(weights).subspan(starts[i], starts[i + 1] - starts[i])};
  }

private:
  std::vector<int64_t> firsts;
  std::vector<size_t> starts;
  std::vector<Weight> weights;
};

template <int64_t Channels, typename Sample>
Raster<Sample> resample(const Raster<Sample> &image, const Window &window,
                        Interpolation interpolation) {
  using Math = Arithmetic<Sample>;
  using Sum = Math::Sum;
  const Filter<Sample> across(window.columns, image.width, interpolation),
      down(window.rows, image.height, interpolation);
  int64_t height = window.rows.kept, width = window.columns.kept;
  int64_t top = down[0].first,
          bottom = down[height - 1].first + std::ssize(down[height - 1].weights);

  Raster<Sample> narrowed({bottom - top, width}, Channels);
  for (int64_t y = top; y < bottom; ++y) {
    const Sample *row = image.row(y);
    Sample *out = narrowed.row(y - top);
    for (int64_t x = 0; x < width; ++x) {
      auto [first, weights] = across[x];
      const Sample *in = row + first * Channels;
      std::array<Sum, Channels> sums;
      sums.fill(Math::start);
      for (Sum weight : weights)
        for (Sum &sum : sums)
          sum += weight * *in++;
      out = std::ranges::transform(sums, out, Math::finish).out;
    }
  }

  Raster<Sample> result({height, width}, Channels);
  std::vector<Sum> sums;
  for (int64_t y = 0; y < height; ++y) {
    auto [first, weights] = down[y];
    const Sample *in = narrowed.row(first - top);
    sums.assign(width * Channels, Math::start);
    for (Sum weight : weights)
      for (Sum &sum : sums)
        sum += weight * *in++;
    std::ranges::transform(sums, result.row(y), Math::finish);
  }
  return result;
}

/// The source's pixel under the centre of each. Pillow adds up its steps, and where a centre falls
/// on a border, the rounding of that sum decides.
std::vector<int64_t> nearestPixels(const Span &span, int64_t available) {
  double step = span.size / span.scaled, origin = std::floor(span.begin);
  auto skipped = static_cast<int64_t>(span.skipped);
  double place = span.begin - origin + (span.skipped - skipped + 0.5) * step;
  std::vector<int64_t> pixels;
  for (int64_t i = -skipped; i < span.kept; ++i, place += step)
    if (i >= 0)
      pixels.push_back(std::min<int64_t>(origin + std::floor(place), available - 1));
  return pixels;
}

template <typename Sample>
Raster<Sample> pickNearest(const Raster<Sample> &image, const Window &window) {
  Raster<Sample> result({window.rows.kept, window.columns.kept}, image.channels);
  Sample *out = result.samples.data();
  std::vector<int64_t> columns = nearestPixels(window.columns, image.width);
  for (int64_t y : nearestPixels(window.rows, image.height))
    for (int64_t x : columns)
      out = std::copy_n(image.pixel(y * image.width + x), image.channels, out);
  return result;
}

template <typename Sample>
Raster<Sample> resized(Raster<Sample> image, const Window &window, Interpolation interpolation) {
  auto isWhole = [](const Span &span, int64_t size) {
    return span.size == size && span.scaled == size && span.kept == size;
  };
  if (isWhole(window.rows, image.height) && isWhole(window.columns, image.width))
    return image;
  if (interpolation == Interpolation::Nearest)
    return pickNearest(image, window);
  return image.channels == rgb ? resample<rgb>(image, window, interpolation)
                               : resample<1>(image, window, interpolation);
}

/// ITU-R 601, with weights in 16-bit fixed point.
template <typename Sample>
Sample luma(const Sample *colour) {
  using Wide = std::conditional_t<std::is_integral_v<Sample>, uint32_t, double>;
  Wide sum = Wide{19595} * colour[0] + Wide{38470} * colour[1] + Wide{7471} * colour[2];
  return (sum + (std::is_integral_v<Sample> ? 0x8000 : 0)) / 0x10000;
}

template <typename Sample>
Raster<Sample> layOut(Raster<Sample> image, const ImageShape &shape) {
  if (image.channels == shape.channels && (shape.channels == 1 || shape.channelsLast))
    return image;
  Raster<Sample> row(shape, shape.channels);
  const Sample *in = image.samples.data();
  Sample *out = row.samples.data();
  int64_t count = shape.pixels(), step = image.channels, nextColour = step == rgb;
  int64_t pixelStride = shape.channelsLast ? rgb : 1, colourStride = shape.channelsLast ? 1 : count;
  if (shape.channels == 1)
    for (int64_t i = 0; i < count; ++i)
      out[i] = luma(in + i * rgb);
  else
    for (int64_t i = 0; i < count; ++i)
      for (int64_t colour = 0; colour < rgb; ++colour)
        out[i * pixelStride + colour * colourStride] = in[i * step + colour * nextColour];
  return row;
}

} // namespace

std::optional<ImageShape> imageShapeOf(const Input &input) {
  Shape sizes = withoutUnitAxes(input.shape);
  if (sizes.size() == 2)
    return ImageShape{{sizes[0], sizes[1]}, 1, false};
  if (sizes.size() == 3 && sizes[0] == rgb)
    return ImageShape{{sizes[1], sizes[2]}, rgb, false};
  if (sizes.size() == 3 && sizes[2] == rgb)
    return ImageShape{{sizes[0], sizes[1]}, rgb, true};
  return std::nullopt;
}

AnyRaster fitImage(AnyRaster raster, const Window &window, Interpolation interpolation,
                   const ImageShape &shape) {
  return std::visit(
      [&](auto &image) -> AnyRaster {
        return layOut(resized(std::move(image), window, interpolation), shape);
      },
      raster);
}

} // namespace tinyc::run
