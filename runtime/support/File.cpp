#include "runtime/support/File.h"

#include "runtime/support/Clock.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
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

namespace {

bool writeAll(const File &file, Pieces pieces) {
  for (std::span<const char> piece : pieces)
    if (!file.write(piece))
      return false;
  return true;
}

/// Fills a new file for good. It takes the permissions of an `old` one.
bool fill(const File &file, Pieces pieces, const struct stat *old) {
  if (file.isOpen() && old)
    fchmod(file.get(), old->st_mode & 0777);
  return file.isOpen() && writeAll(file, pieces) && fsync(file.get()) == 0;
}

/// Where the file system allows, the file has no name until it is whole, so that a process that is
/// killed leaves nothing behind.
bool createWhole(const char *folder, const char *path, Pieces pieces, const struct stat *old) {
  if (const File file(folder, O_WRONLY | O_TMPFILE, 0666); file.isOpen()) {
    if (!fill(file, pieces, old))
      return false;
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file.get());
    if (linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
      return true;
  }
  return fill(File(path, O_WRONLY | O_CREAT | O_EXCL, 0666), pieces, old);
}

} // namespace

tinyc_status replaceFile(const char *path, Pieces pieces, Error &error) {
  struct stat old;
  // Here and below, the functions that wrap these system calls would need a newer glibc.
  const bool exists = syscall(SYS_stat, path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) { // A pipe or a device is written to, never replaced.
    const File stream(path, O_WRONLY);
    return stream.isOpen() && writeAll(stream, pieces) ? TINYC_OK : error.failOnFile(path, "write");
  }

  char resolved[PATH_MAX];
  const char *target = exists && realpath(path, resolved) ? resolved : path;
  const char *slash = strrchr(target, '/');
  Text folder, temporary;
  folder.print("%.*s.", slash ? static_cast<int>(slash + 1 - target) : 0, target);
  temporary.print("%s/.tinyc-%ld-%lx.tmp", folder.data(), syscall(SYS_gettid), nanoseconds());
  if (!folder.isComplete() || !temporary.isComplete())
    return error.outOfMemory();

  if (!createWhole(folder.data(), temporary.data(), pieces, exists ? &old : nullptr) ||
      rename(temporary.data(), target) != 0) {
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
