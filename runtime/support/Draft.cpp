#include "runtime/support/Draft.h"

#include "runtime/support/Clock.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tinyc::runtime {

static void printFolderOf(const char *path, Text &folder) {
  const char *slash = strrchr(path, '/');
  folder.print("%.*s.", slash ? static_cast<int>(slash + 1 - path) : 0, path);
}

Draft::~Draft() {
  if (isNamed)
    unlink(hidden.data());
}

tinyc_status Draft::open(bool isExecutable) {
  struct stat old;
  // Here and below, the functions that wrap these system calls would need a newer glibc.
  const bool exists = syscall(SYS_newfstatat, AT_FDCWD, path, &old, 0) == 0;
  if (exists && !S_ISREG(old.st_mode))
    return check(file.emplace(path, O_WRONLY).isOpen());

  char resolved[PATH_MAX];
  Text folder;
  target.print("%s", exists && realpath(path, resolved) ? resolved : path);
  printFolderOf(target.data(), folder);
  hidden.print("%s/.tinyc-%jd-%jx.tmp", folder.data(), syscall(SYS_gettid), nanoseconds());
  if (!target.isComplete() || !folder.isComplete() || !hidden.isComplete())
    return error.outOfMemory();

  // Where the system allows, the file has no name until it is whole, so that a process that is
  // killed leaves nothing behind.
  const unsigned mode = isExecutable ? 0777 : 0666;
  if (access("/proc/self/fd", X_OK) != 0 ||
      !file.emplace(folder.data(), O_WRONLY | O_TMPFILE, mode).isOpen())
    isNamed = file.emplace(hidden.data(), O_WRONLY | O_CREAT | O_EXCL, mode).isOpen();
  TINYC_TRY(check(file->isOpen()));
  if (exists && !isExecutable)
    fchmod(file->get(), old.st_mode & 0777);
  return TINYC_OK;
}

tinyc_status Draft::write(std::span<const char> bytes) { return check(file->write(bytes)); }

tinyc_status Draft::finish() {
  if (!file || target.size() == 0)
    return TINYC_OK;
  TINYC_TRY(check(fsync(file->get()) == 0));
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", file->get());
  isNamed = isNamed || linkat(AT_FDCWD, link, AT_FDCWD, hidden.data(), AT_SYMLINK_FOLLOW) == 0;
  TINYC_TRY(check(isNamed));
  file.reset();
  return TINYC_OK;
}

tinyc_status Draft::commit() {
  TINYC_TRY(finish());
  TINYC_TRY(check(!isNamed || renameDurably(hidden.data(), target.data())));
  isNamed = false;
  return TINYC_OK;
}

bool renameDurably(const char *from, const char *to) {
  if (rename(from, to) != 0)
    return false;
  Text folder;
  printFolderOf(to, folder);
  if (const File directory(folder.data(), O_RDONLY | O_DIRECTORY); directory.isOpen())
    fsync(directory.get());
  return true;
}

tinyc_status replaceFile(const char *path, std::initializer_list<std::span<const char>> pieces,
                         Error &error) {
  Draft draft(path, error);
  TINYC_TRY(draft.open());
  for (std::span<const char> piece : pieces)
    TINYC_TRY(draft.write(piece));
  return draft.commit();
}

} // namespace tinyc::runtime
