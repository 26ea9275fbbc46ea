#pragma once

#include <stdint.h>
#include <time.h>

namespace tinyc::runtime {

inline int64_t nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

inline double millisecondsSince(int64_t start) {
  return static_cast<double>(nanoseconds() - start) * 1e-6;
}

/// Adds the time that it lives to `seconds[index]`, unless `seconds` is null.
class Timer {
public:
  Timer(double *seconds, int64_t index)
      : total(seconds ? seconds + index : nullptr), start(seconds ? nanoseconds() : 0) {}
  Timer(const Timer &) = delete;
  Timer &operator=(const Timer &) = delete;
  ~Timer() {
    if (total)
      *total += millisecondsSince(start) * 1e-3;
  }

private:
  double *total;
  int64_t start;
};

} // namespace tinyc::runtime
