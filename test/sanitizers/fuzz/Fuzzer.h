// What the fuzzers share. A refusal is fine; any other exception, a crash, a leak or a failed
// `verify` is a finding.

#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <sys/mman.h>
#include <unistd.h>

namespace tinyc::test {

/// Each fuzzer defines this.
void tryInput(std::string_view contents);

inline void verify(bool condition) {
  if (!condition)
    std::abort();
}

/// Gives the path of a file in memory that holds `contents`, until the next call.
inline std::string asFile(std::string_view contents) {
  static const int descriptor = memfd_create("input", 0);
  verify(ftruncate(descriptor, 0) == 0 &&
         pwrite(descriptor, contents.data(), contents.size(), 0) == std::ssize(contents));
  return "/proc/self/fd/" + std::to_string(descriptor);
}

} // namespace tinyc::test

// NOLINTNEXTLINE(misc-definitions-in-headers): one file of each program includes this.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  tinyc::test::tryInput({reinterpret_cast<const char *>(data), size});
  return 0;
}
