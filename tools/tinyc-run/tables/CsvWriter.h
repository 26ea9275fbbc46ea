#pragma once

#include "tools/tinyc-run/support/File.h"

#include <optional>

namespace tinyc::run {

/// That of a table with this name, if it ends in .csv or .tsv.
std::optional<char> delimiterForName(const std::string &path);

/// Writes a table as RFC 4180 has it, so that a spreadsheet shows each cell as it is meant.
class CsvWriter {
public:
  /// Without a byte-order mark, Excel misreads any text that is not ASCII.
  CsvWriter(File &file, char delimiter, bool isAllAscii);

  void addNumber(std::string_view digits);
  /// Text that a spreadsheet would take for a formula gets an apostrophe before it.
  void addText(std::string_view text);
  void endRow();
  void flush();

private:
  File &file;
  char delimiter;
  std::string pending;
  bool isRowBegun = false;
};

} // namespace tinyc::run
