#include "tools/tinyc-run/images/Resize.h"

#include <algorithm>
#include <cmath>

namespace tinyc::run {
namespace {

/// Along one axis: the source's pixels [begin, begin + size) are scaled to `scaled` pixels, of
/// which `kept` are kept, from `skipped` on.
struct Span {
  int64_t begin, size, scaled, skipped, kept;

  static Span crop(int64_t begin, int64_t size, int64_t kept) {
    return {begin, size, kept, 0, kept};
  }

  static Span centred(int64_t size, int64_t scaled, int64_t kept) {
    return {0, size, scaled, std::lrint(static_cast<double>(scaled - kept) / 2), kept};
  }
};

struct Window {
  Span rows, columns;
};

Window randomResizedCrop(const Image &image, const ImageShape &shape, Random &random) {
  constexpr double leastArea = 0.1, widest = 4.0 / 3;
  constexpr int attempts = 10;
  auto area = static_cast<double>(image.height * image.width);
  for (int attempt = 0; attempt < attempts; ++attempt) {
    double target = area * random.uniform(leastArea, 1);
    double ratio = std::pow(widest, random.uniform(-1, 1));
    int64_t width = std::lrint(std::sqrt(target * ratio)),
            height = std::lrint(std::sqrt(target / ratio));
    if (width > 0 && width <= image.width && height > 0 && height <= image.height)
      return {Span::crop(random.below(image.height - height + 1), height, shape.height),
              Span::crop(random.below(image.width - width + 1), width, shape.width)};
  }
  // A very long image: the largest centre with an allowed ratio.
  int64_t height = std::min(image.height, std::lrint(image.width * widest)),
          width = std::min(image.width, std::lrint(image.height * widest));
  return {Span::crop((image.height - height) / 2, height, shape.height),
          Span::crop((image.width - width) / 2, width, shape.width)};
}

Window centreCrop(const Image &image, const ImageShape &shape) {
  int64_t height = std::lrint(shape.height * 8.0 / 7), width = std::lrint(shape.width * 8.0 / 7);
  if (image.width * height > image.height * width)
    width = image.width * height / image.height;
  else
    height = image.height * width / image.width;
  return {Span::centred(image.height, height, shape.height),
          Span::centred(image.width, width, shape.width)};
}

/// A triangle filter, widened when it shrinks so that nothing aliases. Its fixed-point weights and
/// its rounding are Pillow's.
class Filter {
public:
  static constexpr int fractionBits = 22;
  static constexpr int32_t half = 1 << (fractionBits - 1);

  struct Taps {
    int64_t first;
    std::span<const int32_t> weights;
  };

  explicit Filter(const Span &span) {
    double scale = static_cast<double>(span.size) / span.scaled, radius = std::max(scale, 1.0);
    starts.push_back(0);
    for (int64_t i = span.skipped; i < span.skipped + span.kept; ++i) {
      double centre = (i + 0.5) * scale;
      int64_t first = std::max<int64_t>(std::floor(centre - radius + 0.5), 0),
              end = std::min<int64_t>(std::floor(centre + radius + 0.5), span.size);
      auto height = [&](int64_t x) {
        return std::max(1 - std::abs(x + 0.5 - centre) / radius, 0.0);
      };
      double total = 0;
      for (int64_t x = first; x < end; ++x)
        total += height(x);
      for (int64_t x = first; x < end; ++x)
        weights.push_back(std::lround(height(x) / total * (1 << fractionBits)));
      firsts.push_back(span.begin + first);
      starts.push_back(weights.size());
    }
  }

  Taps operator[](int64_t i) const {
    return {firsts[i], std::span(weights).subspan(starts[i], starts[i + 1] - starts[i])};
  }

  static uint8_t toPixel(int32_t sum) { return std::min(sum >> fractionBits, 255); }

private:
  std::vector<int64_t> firsts;
  std::vector<size_t> starts;
  std::vector<int32_t> weights;
};

Image resample(const Image &image, const Window &window) {
  constexpr int64_t channels = Image::channels;
  const Filter across(window.columns), down(window.rows);
  int64_t height = window.rows.kept, width = window.columns.kept, rowSize = width * channels;
  int64_t top = down[0].first,
          bottom = down[height - 1].first + std::ssize(down[height - 1].weights);

  Image narrowed{bottom - top, width, std::vector<uint8_t>((bottom - top) * rowSize)};
  for (int64_t y = top; y < bottom; ++y) {
    uint8_t *out = narrowed.row(y - top);
    for (int64_t x = 0; x < width; ++x) {
      auto [first, weights] = across[x];
      const uint8_t *in = image.row(y) + first * channels;
      std::array<int32_t, channels> sums = {Filter::half, Filter::half, Filter::half};
      for (int32_t weight : weights)
        for (int32_t &sum : sums)
          sum += weight * *in++;
      out = std::ranges::transform(sums, out, Filter::toPixel).out;
    }
  }

  Image result{height, width, std::vector<uint8_t>(height * rowSize)};
  std::vector<int32_t> sums;
  for (int64_t y = 0; y < height; ++y) {
    auto [first, weights] = down[y];
    const uint8_t *in = narrowed.row(first - top);
    sums.assign(rowSize, Filter::half);
    for (int32_t weight : weights)
      for (int32_t &sum : sums)
        sum += weight * *in++;
    std::ranges::transform(sums, result.row(y), Filter::toPixel);
  }
  return result;
}

std::vector<uint8_t> layOut(Image image, const ImageShape &shape) {
  if (shape.channels == Image::channels && shape.channelsLast)
    return std::move(image.pixels);
  int64_t count = image.height * image.width;
  std::vector<uint8_t> planes(count * shape.channels);
  for (int64_t i = 0; i < count; ++i) {
    const uint8_t *rgb = &image.pixels[i * Image::channels];
    if (shape.channels == 1) // ITU-R 601 luma, in 16-bit fixed point.
      planes[i] = (19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 0x8000) >> 16;
    else
      for (int64_t channel = 0; channel < Image::channels; ++channel)
        planes[channel * count + i] = rgb[channel];
  }
  return planes;
}

} // namespace

std::optional<ImageShape> imageShapeOf(const Input &input) {
  Shape sizes = withoutUnitAxes(input.shape);
  if (sizes.size() == 2)
    return ImageShape{sizes[0], sizes[1], 1, false};
  if (sizes.size() == 3 && sizes[0] == Image::channels)
    return ImageShape{sizes[1], sizes[2], Image::channels, false};
  if (sizes.size() == 3 && sizes[2] == Image::channels)
    return ImageShape{sizes[0], sizes[1], Image::channels, true};
  return std::nullopt;
}

std::vector<uint8_t> fitImage(Image image, const ImageShape &shape, Resize resize,
                              Random *augmentation) {
  if (resize == Resize::ImageNet)
    image = resample(image, augmentation ? randomResizedCrop(image, shape, *augmentation)
                                         : centreCrop(image, shape));
  else if (image.height != shape.height || image.width != shape.width)
    image = resample(image, {Span::crop(0, image.height, shape.height),
                             Span::crop(0, image.width, shape.width)});
  return layOut(std::move(image), shape);
}

} // namespace tinyc::run
