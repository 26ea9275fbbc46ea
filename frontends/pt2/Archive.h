#pragma once

#include "frontends/pt2/Program.h"

#include <minizip/unzip.h>

namespace tinyc::pt2 {

/// The ZIP file around a program. Its calls throw a `Refusal`.
class Archive {
public:
  explicit Archive(const std::string &path);

  /// Names are relative to the archive's one folder.
  bool has(StringRef name) const { return entries.contains(name); }
  std::string read(StringRef name, uint64_t mostBytes);

private:
  struct Entry {
    unz64_file_pos position;
    uint64_t bytes;
  };

  std::unique_ptr<void, int (*)(unzFile)> zip;
  llvm::StringMap<Entry> entries;
};

} // namespace tinyc::pt2
