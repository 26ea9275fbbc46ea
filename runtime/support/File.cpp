#include "runtime/support/File.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

namespace tinyc::runtime {

template <typename Call>
static auto despiteSignals(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR)
    result = call();
  return result;
}

File::File(const char *path, int flags, unsigned mode)
    : descriptor(despiteSignals([&] { return open(path, flags | O_CLOEXEC, mode); })) {}

File::~File() {
  if (isOpen())
    close(descriptor);
}

int64_t File::read(void *bytes, int64_t count) const {
  int64_t done = 0;
  while (done < count) {
    const ssize_t got = despiteSignals(
        [&] { return ::read(descriptor, static_cast<char *>(bytes) + done, count - done); });
    if (got <= 0)
      return got < 0 ? -1 : done;
    done += got;
  }
  return done;
}

bool File::write(std::span<const char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t written =
        despiteSignals([&] { return ::write(descriptor, bytes.data(), bytes.size()); });
    if (written < 0)
      return false;
    bytes = bytes.subspan(written);
  }
  return true;
}

} // namespace tinyc::runtime
