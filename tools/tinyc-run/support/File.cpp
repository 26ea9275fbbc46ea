#include "tools/tinyc-run/support/File.h"

#include "runtime/support/Draft.h"
#include "tools/tinyc-run/support/Checksum.h"
#include "tools/tinyc-run/support/Error.h"

#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace tinyc::run {
namespace {

/// With symbolic links followed, as far as the path exists.
fs::path resolve(const std::string &path) {
  std::error_code error;
  fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : resolved;
}

void checkNotFolder(const std::string &path) {
  std::error_code ignored;
  if (path.ends_with('/') || fs::is_directory(path, ignored))
    fail(path, ": cannot write: this is a folder");
}

} // namespace

File::File(std::string path, int flags)
    : path(std::move(path)), handle(open(this->path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (handle < 0)
    failSystem(this->path, "open");
}

File::~File() { close(handle); }

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t count = ::write(handle, bytes.data(), bytes.size());
    if (count >= 0)
      bytes.remove_prefix(count);
    else if (errno != EINTR)
      failSystem(path, "write");
  }
}

void File::sync() {
  if (fsync(handle) != 0 && errno != EINVAL && errno != EROFS)
    failSystem(path, "write");
}

PendingFile::PendingFile(std::string path, const std::string &series, const Writer &write)
    : named(std::move(path)) {
  if (isStream(named)) {
    write(named);
    return;
  }
  checkNotFolder(named);
  destination = resolve(named);
  uint32_t key = extendChecksum(0, fs::path(series).filename().native());
  hidden = fs::path(destination).replace_filename(concat(".tinyc-run-", key, ".pending"));
  write(hidden);
  if (struct stat old{}; stat(destination.c_str(), &old) == 0)
    chmod(hidden.c_str(), old.st_mode & ACCESSPERMS);
}

PendingFile::~PendingFile() {
  if (!hidden.empty())
    unlink(hidden.c_str());
}

void PendingFile::commit() {
  if (hidden.empty())
    return;
  if (!runtime::renameDurably(hidden.c_str(), destination.c_str()))
    failSystem(named, "write");
  hidden.clear();
}

void checkWritable(const std::string &path) {
  checkNotFolder(path);
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT)
    failSystem(path, "write");
  runtime::Error error;
  if (!isStream(path) && runtime::Draft(path.c_str(), error).open() != TINYC_OK)
    fail(error.message());
}

void writeWholeFile(const std::string &path, const std::function<void(File &)> &fill) {
  runtime::Error error;
  runtime::Draft draft(path.c_str(), error);
  if (draft.open() != TINYC_OK)
    fail(error.message());
  File contents(dup(draft.descriptor()), path);
  fill(contents);
  if (draft.commit() != TINYC_OK)
    fail(error.message());
}

bool isStream(const std::string &path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

bool isSameFile(const std::string &first, const std::string &second) {
  return !isStream(first) && resolve(first) == resolve(second);
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    failSystem("standard output", "write");
}

} // namespace tinyc::run
