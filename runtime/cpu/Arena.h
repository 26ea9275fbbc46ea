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
  int64_t size() const { return usableBytes; }
  bool isBorrowed() const { return start && !mapping; }

  /// Moves the first `keptBytes` into fresh pages, which have room for `bytes`.
  tinyc_status grow(int64_t bytes, int64_t keptBytes, Error &error);

private:
  char *start = nullptr;
  void *mapping = nullptr;
  size_t mappingBytes = 0;
  int64_t usableBytes = 0;
};

} // namespace tinyc::runtime
