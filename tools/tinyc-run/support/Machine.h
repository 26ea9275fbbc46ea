// What this process uses, and what the machine can do.

#pragma once

#include <chrono>
#include <cstdint>

namespace tinyc::run {

class Stopwatch {
public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start).count(); }

  /// Gives the time so far, and starts again.
  double lap() {
    Clock::time_point previous = start;
    start = Clock::now();
    return std::chrono::duration<double>(start - previous).count();
  }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

/// The most memory that the process has had resident.
int64_t peakMemoryBytes();

struct Peaks {
  /// Of f32 multiply-adds, in the widest vectors that the processor has.
  double flopsPerSecond = 0;
  /// Read plus written, in a pass over more memory than the caches hold.
  double bytesPerSecond = 0;
};

/// Takes about half a second.
Peaks measurePeaks(int64_t threads);

} // namespace tinyc::run
