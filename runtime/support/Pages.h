#pragma once

#include <stdint.h>
#include <sys/mman.h>

namespace tinyc::runtime {

/// Lets the system take back the memory of bytes that will not be read soon. They keep their
/// values, and come from their file again if they are.
inline void pageOut(const char *bytes, int64_t count) {
  constexpr int64_t largestPage = 64 << 10;
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(bytes) % largestPage);
  if (count > skipped)
    madvise(const_cast<char *>(bytes + skipped), count - skipped, MADV_PAGEOUT);
}

} // namespace tinyc::runtime
