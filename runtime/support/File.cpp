#include "runtime/support/File.h"

#include <algorithm>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

namespace tinyc::runtime {

File::File(const char *path, int flags, unsigned mode)
    : descriptor(TEMP_FAILURE_RETRY(open(path, flags | O_CLOEXEC, mode))) {}

File::~File() {
  if (isOpen())
    close(descriptor);
}

int64_t File::read(void *bytes, int64_t count) const {
  int64_t done = 0;
  while (done < count) {
    const ssize_t got =
        TEMP_FAILURE_RETRY(::read(descriptor, static_cast<char *>(bytes) + done, count - done));
    if (got <= 0)
      return got < 0 ? -1 : done;
    done += got;
  }
  return done;
}

bool File::write(std::span<const char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(descriptor, bytes.data(), bytes.size()));
    if (written < 0)
      return false;
    bytes = bytes.subspan(written);
  }
  return true;
}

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
