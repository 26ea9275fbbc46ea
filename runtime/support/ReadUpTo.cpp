#include "runtime/support/File.h"

#include <algorithm>

namespace tinyc::runtime {

tinyc_status readUpTo(int64_t count, const File &file, Buffer<char> &bytes, const char *path,
                      Error &error) {
  for (int64_t wanted = 0, got = 0; got == wanted && bytes.size() < count;) {
    const int64_t done = bytes.size();
    wanted = std::min(count - done, std::clamp<int64_t>(done, 4096, 16 << 20));
    if (!bytes.resize(done + wanted))
      return error.outOfMemory();
    got = file.read(&bytes[done], wanted);
    if (got < 0)
      return error.failOnFile(path, "read");
    bytes.truncate(done + got);
  }
  return TINYC_OK;
}

} // namespace tinyc::runtime
