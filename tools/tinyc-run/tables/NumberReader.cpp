#include "tools/tinyc-run/tables/NumberReader.h"

#include "tools/tinyc-run/support/Error.h"

namespace tinyc::run {

NumberReader::NumberReader(const Table &table, std::span<const size_t> columns, char givenMark)
    : table(table), givenMark(givenMark) {
  // Without a comma in any cell, a point is a decimal point, unless semicolons hint at a locale
  // that groups digits with it.
  bool mayHoldCommas = table.contains(table.delimiter() == ',' ? '"' : ',');
  if (givenMark || (!mayHoldCommas && table.delimiter() != ';')) {
    needsComma = givenMark == ',';
    needsPoint = !needsComma;
    return;
  }

  Table::Rows rows(table);
  for (CsvRecord record; rows.next(record);)
    for (size_t column : columns) {
      bool withPoint = parseNumber(record.cell(column), '.').has_value(),
           withComma = parseNumber(record.cell(column), ',').has_value();
      needsPoint |= withPoint && !withComma;
      needsComma |= withComma && !withPoint;
    }
}

std::optional<Number> NumberReader::read(const CsvRecord &record, size_t column) const {
  std::string_view cell = record.cell(column);
  std::optional<Number> withPoint = givenMark != ',' ? parseNumber(cell, '.') : std::nullopt;
  bool hasComma = cell.find(',') != std::string_view::npos;
  bool pointIsSettled = !needsComma && (needsPoint || table.delimiter() != ';');
  if (withPoint && !hasComma && (pointIsSettled || cell.find('.') == std::string_view::npos))
    return withPoint;

  std::optional<Number> withComma = givenMark != '.' ? parseNumber(cell, ',') : std::nullopt;
  if (!withPoint || !withComma)
    return withPoint ? withPoint : withComma;
  if (needsPoint != needsComma)
    return needsPoint ? withPoint : withComma;
  if (char recordedMark = table.settings().decimalMark)
    return recordedMark == '.' ? withPoint : withComma;
  fail(table.place(record.line, column), ": ", quote(cell),
       " is ambiguous, since its mark may start the decimals or group the thousands; give "
       "--decimal point or --decimal comma");
}

} // namespace tinyc::run
