// Files that are mapped into memory, and that another program may change meanwhile.

#pragma once

#include "tools/tinyc-run/support/Bytes.h"
#include "tools/tinyc-run/support/File.h"

#include <list>
#include <optional>
#include <sys/stat.h>

namespace tinyc::run {

/// Nothing, if the system cannot map it. Reading a part that has since been cut off ends the
/// program with a message, unless a `MappingWatch` exists.
std::optional<Bytes> mapFile(const File &file, const std::string &path, const struct stat &status);

/// Notices changes to mapped files. While one exists, any file that is cut short reads as zeros,
/// so what has been read counts only after a `check`.
class MappingWatch {
public:
  MappingWatch();
  MappingWatch(const MappingWatch &) = delete;
  MappingWatch &operator=(const MappingWatch &) = delete;
  ~MappingWatch();

  /// Watches the file that is mapped at `address`, and gives whether there is one.
  bool add(const void *address);
  /// Fails, naming the file, if one has changed since it was mapped.
  void check() const;

private:
  struct Watched {
    Watched(const std::string &path, const struct stat &mapped);

    std::string path;
    struct stat mapped;
    File file;
  };
  std::list<Watched> files;
};

} // namespace tinyc::run
