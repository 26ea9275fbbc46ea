#pragma once

#include "runtime/platform/Processor.h"

namespace tinyc::runtime {

/// Gives this thread our floating-point mode while it lives, and then the old mode and flags back.
class FloatMode {
public:
  FloatMode() { exchange(); }
  FloatMode(const FloatMode &) = delete;
  FloatMode &operator=(const FloatMode &) = delete;
  ~FloatMode() { exchange(); }

  /// Calls the host's code in the host's mode, which that code is free to change.
  template <typename Callback>
  int suspendFor(Callback callback) {
    exchange();
    const int result = callback();
    exchange();
    return result;
  }

private:
  void exchange() { other = exchangeFloatMode(other); }

  uint64_t other = ownFloatMode();
};

} // namespace tinyc::runtime
