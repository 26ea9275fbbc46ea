#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace tinyc::json {

class Source;

/// A byte of a source, which must outlive it.
struct Place {
  const Source *source = nullptr;
  size_t offset = 0;
};

/// Both count from 1, and the column counts bytes.
struct LineAndColumn {
  unsigned line = 0, column = 0;
};

/// Named UTF-8 text, without a byte-order mark. Lines end in LF, CRLF or CR.
class Source {
public:
  Source(std::string name, llvm::StringRef contents);
  Source(const Source &) = delete;
  Source &operator=(const Source &) = delete;

  /// Throws a `Diagnostic` if the file cannot be read or is longer than `maxBytes`.
  static Source read(const std::string &path, int64_t maxBytes);

  const std::string &name() const { return sourceName; }
  llvm::StringRef text() const { return contents; }

  LineAndColumn positionOf(size_t offset) const;
  /// Without its ending; empty if there is no such line.
  llvm::StringRef line(unsigned number) const;

private:
  std::string sourceName, contents;
  std::vector<size_t> lineStarts = {0};
};

} // namespace tinyc::json
