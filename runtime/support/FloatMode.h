#pragma once

#include <stdint.h>

namespace tinyc::runtime {

/// Gives this thread a floating-point mode while it lives, and then the old mode and flags back.
class FloatMode {
public:
  /// Round to nearest, trap on nothing, and flush subnormal numbers to zero: decaying optimizer
  /// state drifts into them, and each costs a hundred cycles.
  static constexpr uint32_t ours = 0x9fc0;

  explicit FloatMode(uint32_t mode = ours) { exchange(mode); }
  FloatMode(const FloatMode &) = delete;
  FloatMode &operator=(const FloatMode &) = delete;
  ~FloatMode() { exchange(other); }

  /// Calls the host's code in the host's mode, which that code is free to change.
  template <typename Callback>
  int suspendFor(Callback callback) {
    exchange(other);
    const int result = callback();
    exchange(other);
    return result;
  }

private:
  void exchange(uint32_t mode) {
    asm volatile("stmxcsr %0\n\tldmxcsr %1" : "=m"(other) : "m"(mode) : "memory");
  }

  uint32_t other = 0;
};

} // namespace tinyc::runtime
