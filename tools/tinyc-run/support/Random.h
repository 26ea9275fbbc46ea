#pragma once

#include <cstdint>
#include <initializer_list>

namespace tinyc::run {

/// What a generator is for. Two with the same key and different purposes are independent.
enum class Draw : uint8_t { Crop, BenchmarkData, Split };

/// SplitMix64. Unlike the standard distributions, it draws the same numbers in every build, which
/// a resumed run relies on.
class Random {
public:
  Random(Draw purpose, std::initializer_list<int64_t> key) : state(static_cast<uint64_t>(purpose)) {
    for (int64_t word : key)
      state = next() ^ static_cast<uint64_t>(word);
  }

  uint64_t next() {
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  int64_t below(int64_t limit) { return static_cast<int64_t>((next() >> 1) % limit); }

  double uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53;
  }

private:
  uint64_t state;
};

} // namespace tinyc::run
