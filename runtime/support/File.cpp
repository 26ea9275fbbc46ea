#include "runtime/support/File.h"

#include "runtime/support/Clock.h"
#include "runtime/support/Text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tinyc::runtime {

File::File(const char *path, int flags, unsigned mode)
    : descriptor(TEMP_FAILURE_RETRY(open(path, flags | O_CLOEXEC, mode))) {}

File::~File() {
  if (isOpen())
    close(descriptor);
}

int64_t File::size() const {
  struct stat status;
  return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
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

namespace {

bool writeAll(const File &file, std::initializer_list<std::span<const char>> pieces) {
  for (std::span<const char> piece : pieces)
    if (!file.write(piece))
      return false;
  return true;
}

} // namespace

tinyc_status replaceFile(const char *path, std::initializer_list<std::span<const char>> pieces,
                         Error &error) {
  struct stat old;
  const bool exists = stat(path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) { // A pipe or a device is written to, never replaced.
    const File stream(path, O_WRONLY);
    return stream.isOpen() && writeAll(stream, pieces) ? TINYC_OK : error.failOnFile(path, "write");
  }

  char resolved[PATH_MAX];
  const char *target = exists && realpath(path, resolved) ? resolved : path;
  const char *slash = strrchr(target, '/');
  Text folder, temporary;
  folder.print("%.*s.", slash ? static_cast<int>(slash + 1 - target) : 0, target);
  temporary.print("%s/.tinyc-%d-%lx.tmp", folder.data(), gettid(), nanoseconds());
  if (!folder.isComplete() || !temporary.isComplete())
    return error.outOfMemory();

  const File file(temporary.data(), O_WRONLY | O_CREAT | O_EXCL, 0666);
  if (!file.isOpen())
    return error.failOnFile(path, "write");
  if (exists)
    fchmod(file.get(), old.st_mode & 0777);
  if (!writeAll(file, pieces) || fsync(file.get()) != 0 || rename(temporary.data(), target) != 0) {
    const tinyc_status status = error.failOnFile(path, "write");
    unlink(temporary.data());
    return status;
  }
  // Makes the new name last too, on the file systems that can sync a folder.
  if (const File directory(folder.data(), O_RDONLY | O_DIRECTORY); directory.isOpen())
    fsync(directory.get());
  return TINYC_OK;
}

} // namespace tinyc::runtime
