#include "tools/tinyc-run/support/Bytes.h"

#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/support/File.h"
#include "tools/tinyc-run/support/Mapping.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

namespace tinyc::run {

Bytes::Bytes(const char *mapping, size_t size)
    : start(mapping, [size](const char *address) { munmap(const_cast<char *>(address), size); }),
      length(size) {}

Bytes Bytes::slice(size_t offset, size_t size) const {
  return {std::shared_ptr<const char>(start, data() + offset), size};
}

Buffer::~Buffer() {
  if (start)
    munmap(start, capacity);
}

char *Buffer::extend(size_t size) {
  if (size > capacity - length) {
    size_t wanted = std::max(length + size, capacity + capacity / 4 + (size_t{1} << 16));
    void *grown =
        start ? mremap(start, capacity, wanted, MREMAP_MAYMOVE)
              : mmap(nullptr, wanted, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (grown == MAP_FAILED)
      throw std::bad_alloc();
    start = static_cast<char *>(grown);
    capacity = wanted;
  }
  return start + std::exchange(length, length + size);
}

void Buffer::append(std::string_view bytes) { std::ranges::copy(bytes, extend(bytes.size())); }

Bytes Buffer::finish() {
  if (!start)
    return {};
  Bytes whole(std::exchange(start, nullptr), std::exchange(capacity, 0));
  return whole.slice(0, std::exchange(length, 0));
}

Bytes readFile(const std::string &path) {
  // Unmapping interrupts every thread of the process, which is too dear for each streamed image.
  constexpr size_t largestCopied = size_t{1} << 20;
  File file(path, O_RDONLY);
  struct stat status{};
  if (fstat(file.descriptor(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
    auto size = static_cast<size_t>(status.st_size);
    if (size <= largestCopied) {
      std::shared_ptr<char[]> copy = std::make_unique_for_overwrite<char[]>(size);
      if (pread(file.descriptor(), copy.get(), size, 0) == status.st_size)
        return {std::shared_ptr<const char>(copy, copy.get()), size};
    }
    if (std::optional<Bytes> mapped = mapFile(file, path, status))
      return *mapped;
  }

  constexpr size_t chunk = size_t{1} << 16;
  Buffer contents;
  while (true) {
    ssize_t count = read(file.descriptor(), contents.extend(chunk), chunk);
    if (count < 0 && errno != EINTR)
      failSystem(path, "read");
    contents.retract(chunk - std::max<ssize_t>(count, 0));
    if (count == 0)
      return contents.finish();
  }
}

static void *mapTemporaryFile(size_t size) {
  // Not /tmp, which is often memory itself.
  const char *folder = std::getenv("TMPDIR");
  int descriptor = open(folder ? folder : "/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor < 0)
    return MAP_FAILED;
  File file(descriptor, "a temporary file");
  if (posix_fallocate(descriptor, 0, static_cast<off_t>(size)) != 0)
    return MAP_FAILED;
  return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
}

Bytes makeBytes(size_t size, const std::function<void(char *)> &fill) {
  constexpr size_t mostInMemory = size_t{1} << 30;
  if (void *mapping = size > mostInMemory ? mapTemporaryFile(size) : MAP_FAILED;
      mapping != MAP_FAILED) {
    Bytes bytes(static_cast<char *>(mapping), size);
    fill(static_cast<char *>(mapping));
    return bytes;
  }
  Buffer buffer;
  fill(buffer.extend(size));
  return buffer.finish();
}

} // namespace tinyc::run
