#include "tools/tinyc-run/tables/CsvWriter.h"

#include "tools/tinyc-run/support/Json.h"
#include "tools/tinyc-run/support/Text.h"

namespace tinyc::run {

static bool looksLikeFormula(std::string_view text) {
  size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos || text.find_first_of("=+-@") != start)
    return false;
  bool isNegativeInteger = text.size() > 1 && text.front() == '-' &&
                           text.find_first_not_of("0123456789", 1) == std::string_view::npos;
  return !isNegativeInteger;
}

std::optional<char> delimiterForName(const std::string &path) {
  std::string name = lowerCase(path);
  if (!name.ends_with(".csv") && !name.ends_with(".tsv"))
    return std::nullopt;
  return name.ends_with(".csv") ? ',' : '\t';
}

CsvWriter::CsvWriter(File &file, char delimiter, bool isAllAscii)
    : file(file), delimiter(delimiter), pending(isAllAscii ? "" : byteOrderMark) {}

void CsvWriter::addNumber(std::string_view digits) {
  if (std::exchange(isRowBegun, true))
    pending += delimiter;
  pending += digits;
}

void CsvWriter::addText(std::string_view text) {
  // Some spreadsheets split at any of these.
  bool needsQuotes =
      text.find_first_of(",;\t\"\r\n") != std::string_view::npos || trim(text) != text;
  std::string cell = looksLikeFormula(text) ? "'" : "";
  for (char c : asUtf8(text))
    cell.append(c == '"' ? 2 : 1, c);
  addNumber(needsQuotes ? concat("\"", cell, "\"") : cell);
}

void CsvWriter::endRow() {
  constexpr size_t chunk = size_t{1} << 16;
  pending += '\n';
  isRowBegun = false;
  if (pending.size() >= chunk)
    flush();
}

void CsvWriter::flush() {
  file.write(pending);
  pending.clear();
}

} // namespace tinyc::run
