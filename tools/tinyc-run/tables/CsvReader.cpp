#include "tools/tinyc-run/tables/CsvReader.h"

#include "tools/tinyc-run/support/Error.h"

#include <algorithm>

namespace tinyc::run {

size_t CsvRecord::firstFilled() const {
  return std::ranges::find_if_not(cells, &std::string::empty) - cells.begin();
}

bool CsvReader::next(CsvRecord &record) {
  while (nextOrEmpty(record))
    if (!record.cells.empty())
      return true;
  return false;
}

bool CsvReader::nextOrEmpty(CsvRecord &record) {
  if (at >= text.size())
    return false;
  size_t start = at;
  record.line = line;
  record.cells.clear();
  readCell(record.cells.emplace_back());
  while (!atLineEnd()) {
    ++at;
    readCell(record.cells.emplace_back());
  }
  bool isBlank = record.cells.size() == 1 && trim(text.substr(start, at - start)).empty();
  record.written = isBlank ? 0 : record.cells.size();
  // Python's csv module doubles the carriage return on Windows, unless it is told not to.
  std::string_view rest = text.substr(at);
  at += rest.starts_with("\r\r\n") ? 3 : rest.starts_with("\r\n") ? 2 : 1;
  ++line;

  while (!record.cells.empty() && record.cells.back().empty())
    record.cells.pop_back();
  return true;
}

void CsvReader::readCell(std::string &cell) {
  skipBlanks();
  if (at < text.size() && text[at] == '"')
    readQuoted(cell);
  size_t start = at;
  while (!atLineEnd() && text[at] != delimiter)
    ++at;
  cell += text.substr(start, at - start);
  if (std::string_view trimmed = trim(cell); trimmed.size() != cell.size())
    cell = std::string(trimmed);
}

void CsvReader::readQuoted(std::string &cell) {
  while (true) {
    size_t close = text.find('"', at + 1);
    if (close == std::string_view::npos)
      fail(*origin, ": line ", line, ": a quote is opened and never closed");
    cell += text.substr(at + 1, close - at - 1);
    at = close + 1;
    if (at == text.size() || text[at] != '"')
      break;
    cell += '"';
  }
  line += std::ranges::count(cell, '\n');
}

void CsvReader::skipBlanks() {
  while (at < text.size() && (text[at] == ' ' || (text[at] == '\t' && delimiter != '\t')))
    ++at;
}

} // namespace tinyc::run
