// Takes the place of support/File.cpp and platform/WasiDraft.cpp.

#include "runtime/web/MemoryFile.h"

#include "runtime/support/Draft.h"

#include <algorithm>
#include <fcntl.h>

namespace tinyc::runtime {

static int64_t position = 0;

Buffer<char> &memoryFile() {
  [[clang::no_destroy]] static Buffer<char> bytes;
  return bytes;
}

File::File(const char *, int flags, unsigned) : descriptor(flags & O_DIRECTORY ? -1 : 0) {}

File::~File() { position = 0; }

int64_t File::read(void *bytes, int64_t count) const {
  count = std::min(count, memoryFile().size() - position);
  std::copy_n(memoryFile().data() + position, count, static_cast<char *>(bytes));
  position += count;
  return count;
}

tinyc_status replaceFile(const char *, std::initializer_list<std::span<const char>> pieces,
                         Error &error) {
  Buffer<char> &file = memoryFile();
  file.truncate(0);
  for (std::span<const char> piece : pieces) {
    if (!file.resize(file.size() + std::ssize(piece)))
      return error.outOfMemory();
    std::copy(piece.begin(), piece.end(), file.end() - piece.size());
  }
  return TINYC_OK;
}

} // namespace tinyc::runtime
