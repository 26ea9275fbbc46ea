#pragma once

#include "runtime/support/Error.h"

namespace tinyc::runtime {

/// The one block of memory that holds a session's tensors: zeroed, and aligned for kernels.
class Arena {
public:
  Arena() = default;
  Arena(const Arena &) = delete;
  Arena &operator=(const Arena &) = delete;
  ~Arena();

  /// Takes fresh pages from the system.
  tinyc_status map(int64_t bytes, Error &error);
  /// Uses the host's memory, which has `abi::alignment` bytes to spare.
  void borrow(void *memory, int64_t bytes);

  char *data() const { return start; }

private:
  char *start = nullptr;
  void *mapping = nullptr;
  size_t mappingBytes = 0;
};

} // namespace tinyc::runtime
