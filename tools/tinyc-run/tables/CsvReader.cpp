#include "tools/tinyc-run/tables/CsvReader.h"

#include "tools/tinyc-run/support/Error.h"

#include <algorithm>

namespace tinyc::run {

bool CsvReader::next(CsvRecord &record) {
  while (at < text.size()) {
    record.line = line;
    record.cells.clear();
    readCell(record.cells.emplace_back());
    while (!atLineEnd()) {
      ++at;
      readCell(record.cells.emplace_back());
    }
    at += text.substr(at).starts_with("\r\n") ? 2 : 1;
    ++line;

    while (!record.cells.empty() && record.cells.back().empty())
      record.cells.pop_back();
    if (!record.cells.empty())
      return true;
  }
  return false;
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
