#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tinyc::run {

struct CsvRecord {
  /// The line on which it starts, from 1.
  int64_t line = 0;
  /// Without their quotes and the blanks around them. Empty cells at the end are left out.
  std::vector<std::string> cells;
  /// How many cells the line has, empty ones included; 0 if it is blank.
  size_t written = 0;

  /// The place of the first cell that is not empty, or else their count.
  size_t firstFilled() const;
  std::string_view cell(size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : std::string_view();
  }
};

/// Splits text into records as RFC 4180 does, with any line ending. A delimiter of ' ' stands for
/// any run of blanks. A copy reads on from the same place.
class CsvReader {
public:
  CsvReader(const std::string &origin, std::string_view text, char delimiter)
      : origin(&origin), text(text), delimiter(delimiter) {}

  /// Reads the next record that has something in it; false at the end.
  bool next(CsvRecord &record);
  bool nextOrEmpty(CsvRecord &record);

private:
  void readCell(std::string &cell);
  void readQuoted(std::string &cell);
  void skipBlanks();
  bool atLineEnd() const { return at == text.size() || text[at] == '\n' || text[at] == '\r'; }

  const std::string *origin;
  std::string_view text;
  char delimiter;
  size_t at = 0;
  int64_t line = 1;
};

} // namespace tinyc::run
