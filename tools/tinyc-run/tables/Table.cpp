#include "tools/tinyc-run/tables/Table.h"

#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/tables/Encoding.h"
#include "tools/tinyc-run/tables/Gaps.h"

#include <algorithm>

namespace tinyc::run {

bool looksLikeTable(const std::string &origin, const Bytes &contents,
                    const TableSettings &settings) {
  try {
    Bytes text = decodeText(origin, contents, settings.encoding);
    Sample sample =
        readSample({origin, text.view(), detectDelimiter(origin, text.view(), settings.delimiter)});
    auto rows = std::ranges::count_if(sample, holdsNumber);
    return rows > 0 && 2 * rows >= std::ssize(sample);
  } catch (const Error &) {
    return false;
  }
}

Table::Table(std::string origin, const Bytes &contents, const TableSettings &given,
             const HeaderClues &clues)
    : path(std::move(origin)), inEffect(clues.earlier.settings),
      text(decodeText(path, contents, inEffect.encoding)) {
  separator =
      given.delimiter ? given.delimiter : detectDelimiter(path, text.view(), inEffect.delimiter);
  body.emplace(path, text.view(), separator);
  preamble = findPreamble(path, readSample(*body), clues);
  skipPreamble();

  Sample rows = readFirstRows();
  if (rows.empty())
    fail(path, ": holds no rows of numbers or words");
  firstLine = header() ? header()->line : rows.front().line;
  findColumns(rows);
  findWordyColumns(rows);
  blankLinesAreRows = used.size() == 1 && !isDoubleSpaced(rows);
  // The numbers are right all the same, so this stops only a command that needs the name.
  if (header())
    if (auto name = std::ranges::find_if_not(header()->cells, isUtf8);
        name != header()->cells.end())
      warn(path, ": line ", firstLine, ": the name ", quote(*name), notUtf8);
}

void Table::skipPreamble() {
  CsvRecord record;
  for (size_t i = 0; i < preamble.records; ++i)
    body->next(record);
  if (header())
    return;
  // Blank lines at the top, and any empty ones below a title, are only space.
  for (CsvReader ahead = *body; ahead.nextOrEmpty(record) && record.cells.empty() &&
                                (record.written == 0 || preamble.records > 0);)
    body = ahead;
}

bool Table::isFilledRow(const CsvRecord &record) const {
  if (record.cells.empty() || (record.cell(0).starts_with("# ") && !holdsNumber(record)))
    return false;
  return !(preamble.headerMayRecur && record.cells == header()->cells);
}

Sample Table::readFirstRows() const {
  Sample rows;
  CsvReader reader = *body;
  for (CsvRecord record; rows.size() < sampleSize && reader.next(record);)
    if (isFilledRow(record))
      rows.push_back(record);
  return rows;
}

void Table::findColumns(const Sample &rows) {
  const CsvRecord &first = rows.front();
  if (header()) {
    for (size_t column = 0; column < header()->cells.size(); ++column)
      if (!nameOf(column).empty() || !first.cell(column).empty())
        used.push_back(column);
    return;
  }
  // The first row says which columns there are, though it may have gaps at either end.
  size_t begin = first.written, end = 0;
  for (const CsvRecord &row : rows) {
    begin = std::min(begin, row.firstFilled());
    if (row.cells.size() <= first.written)
      end = std::max(end, row.cells.size());
  }
  for (size_t column = begin; column < end; ++column)
    used.push_back(column);
}

void Table::findWordyColumns(const Sample &rows) {
  if (used.empty())
    fail(path, ": line ", firstLine, ": names no columns");
  mayBeWordy.resize(used.back() + 1);
  for (size_t column : used) {
    bool hasNumber = false, hasWord = false;
    for (const CsvRecord &row : rows)
      if (std::string_view cell = row.cell(column); !isGapAmongNumbers(cell, inEffect))
        (isNumber(cell) ? hasNumber : hasWord) = true;
    mayBeWordy[column] = hasWord || !hasNumber;
  }
}

bool Table::isDoubleSpaced(const Sample &rows) const {
  int64_t above = header() ? header()->line : -1;
  size_t spaced = 0;
  for (const CsvRecord &row : rows) {
    if (above >= 0 && row.line != above + 2)
      return false;
    spaced += std::exchange(above, row.line) >= 0;
  }
  return spaced > 1;
}

bool Table::Rows::next(CsvRecord &record) {
  while (reader.nextOrEmpty(record))
    if (record.cells.empty() ? isEmptyRow(record) : table.isFilledRow(record))
      return true;
  return false;
}

bool Table::Rows::isEmptyRow(const CsvRecord &record) {
  if (record.written == 0 && !table.blankLinesAreRows)
    return false;
  // Spreadsheets write empty rows after the last one, but never as a lone "".
  if (record.written == 1 && table.used.size() == 1)
    return true;
  CsvReader ahead = reader;
  for (CsvRecord later; filledLine < record.line;) {
    if (!ahead.next(later)) {
      reader = ahead;
      return false;
    }
    if (table.isFilledRow(later))
      filledLine = later.line;
  }
  return true;
}

void Table::checkWidth(const CsvRecord &record) const {
  if (record.cells.size() > used.back() + 1 ||
      record.firstFilled() < std::min(used.front(), record.cells.size()))
    fail(path, ": line ", record.line, ": the row has ",
         counted(record.cells.size() - record.firstFilled(), "cell"), ", and the ",
         header() ? "header" : "first row", " has ", used.size(),
         separator == ',' ? "; if the commas are decimal marks, give --delimiter ';'" : "");
}

void Table::checkUtf8(const CsvRecord &record, size_t column) const {
  if (!isUtf8(record.cell(column)))
    fail(place(record.line, column), ": ", quote(record.cell(column)), notUtf8);
}

std::string Table::place(int64_t line, size_t column) const {
  return concat(path, ": line ", line, ", column ",
                nameOf(column).empty() ? concat(column + 1) : quote(nameOf(column)));
}

std::string Table::encodingHint() const {
  if (header() && !std::ranges::all_of(header()->cells, isUtf8))
    return " (the header is not UTF-8, so it needs --encoding)";
  if (inEffect.encoding.empty())
    return "";
  return concat(" (the table was read with --encoding ", inEffect.encoding, ")");
}

} // namespace tinyc::run
