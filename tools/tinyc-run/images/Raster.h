#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <variant>
#include <vector>

namespace tinyc::run {

struct Extent {
  int64_t height = 0, width = 0;

  int64_t pixels() const { return height * width; }
  bool operator==(const Extent &) const = default;
};

/// Pixels row by row, each with its channels side by side.
template <typename Sample>
struct Raster : Extent {
  static constexpr Sample white =
      std::is_integral_v<Sample> ? std::numeric_limits<Sample>::max() : Sample{1};

  Raster() = default;
  Raster(Extent extent, int64_t channels)
      : Extent(extent), channels(channels), samples(pixels() * channels) {}

  Sample *row(int64_t y) { return &samples[y * width * channels]; }
  const Sample *row(int64_t y) const { return &samples[y * width * channels]; }
  const Sample *pixel(int64_t index) const { return &samples[index * channels]; }

  /// Gray, gray and alpha, RGB, or RGB and alpha.
  bool hasAlpha() const { return channels % 2 == 0; }
  int64_t colours() const { return channels - hasAlpha(); }

  int64_t channels = 0;
  std::vector<Sample> samples;
};

/// Floats also hold signed and wider integers. Both are measurements, with no fixed range.
using AnyRaster = std::variant<Raster<uint8_t>, Raster<uint16_t>, Raster<float>>;

inline Extent extentOf(const AnyRaster &raster) {
  return std::visit([](const Extent &extent) { return extent; }, raster);
}

} // namespace tinyc::run
