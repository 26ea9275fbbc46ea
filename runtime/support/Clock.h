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

} // namespace tinyc::runtime
