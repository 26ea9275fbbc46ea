// The one way in which the runtime, the runner and the compiler replace a file.

#pragma once

#include "runtime/support/File.h"
#include "runtime/support/Text.h"

#include <initializer_list>
#include <optional>

namespace tinyc::runtime {

/// A file's new contents. After a failure or a crash, the file holds its old ones or all of these.
/// A pipe or a device cannot be replaced, and is written at once.
class Draft {
public:
  Draft(const char *path, Error &error) : path(path), error(error) {}
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft();

  /// It takes the permissions of the old file, unless it is an executable.
  tinyc_status open(bool isExecutable = false);
  int descriptor() const { return file->get(); }
  tinyc_status write(std::span<const char> bytes);
  /// Puts the contents on the disk, under a hidden name. Only `commit`'s renaming is then left.
  tinyc_status finish();
  tinyc_status commit();

private:
  tinyc_status check(bool succeeded) {
    return succeeded ? TINYC_OK : error.failOnFile(path, "write");
  }

  const char *path;
  Error &error;
  std::optional<File> file;
  /// `path` with its links followed, and a name beside that. Both are empty for a stream.
  Text target, hidden;
  bool isNamed = false;
};

/// Renames a file so that it lasts, on the file systems that can sync a folder.
bool renameDurably(const char *from, const char *to);

tinyc_status replaceFile(const char *path, std::initializer_list<std::span<const char>> pieces,
                         Error &error);

} // namespace tinyc::runtime
