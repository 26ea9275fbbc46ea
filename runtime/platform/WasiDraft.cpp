// WASI has no unnamed files and no permissions, so a draft is just a file under a hidden name.

#include "runtime/support/Clock.h"
#include "runtime/support/Draft.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

namespace tinyc::runtime {

tinyc_status replaceFile(const char *path, std::initializer_list<std::span<const char>> pieces,
                         Error &error) {
  Text hidden;
  hidden.print("%s.tinyc-%jx.tmp", path, nanoseconds());
  if (!hidden.isComplete())
    return error.outOfMemory();
  const File file(hidden.data(), O_WRONLY | O_CREAT | O_EXCL);
  if (!file.isOpen())
    return error.failOnFile(path, "write");
  bool isWhole = true;
  for (std::span<const char> piece : pieces)
    isWhole = isWhole && file.write(piece);
  if (isWhole && fsync(file.get()) == 0 && rename(hidden.data(), path) == 0)
    return TINYC_OK;
  const tinyc_status status = error.failOnFile(path, "write");
  unlink(hidden.data());
  return status;
}

} // namespace tinyc::runtime
