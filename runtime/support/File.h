#pragma once

#include "runtime/support/Buffer.h"
#include "runtime/support/Error.h"

#include <span>

namespace tinyc::runtime {

class File {
public:
  /// Takes `open`'s arguments. On failure, `errno` says why.
  File(const char *path, int flags, unsigned mode = 0);
  /// Takes over `descriptor`.
  explicit File(int descriptor) : descriptor(descriptor) {}
  File(const File &) = delete;
  File &operator=(const File &) = delete;
  ~File();

  bool isOpen() const { return descriptor >= 0; }
  int get() const { return descriptor; }

  /// Returns the bytes read, which are fewer only at the end of the file, or -1.
  int64_t read(void *bytes, int64_t count) const;
  bool write(std::span<const char> bytes) const;

private:
  int descriptor;
};

/// Stops early at the end of the file. Memory grows with what the file holds, not with a `count`
/// that it may only claim.
tinyc_status readUpTo(int64_t count, const File &file, Buffer<char> &bytes, const char *path,
                      Error &error);

} // namespace tinyc::runtime
