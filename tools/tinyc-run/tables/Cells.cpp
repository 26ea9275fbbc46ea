#include "tools/tinyc-run/tables/Cells.h"

#include "tools/tinyc-run/data/Convert.h"
#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/tables/Gaps.h"
#include "tools/tinyc-run/tables/Words.h"

#include <algorithm>
#include <cmath>

namespace tinyc::run {

void Cells::readAll(const Table &table, std::span<Cells *const> all, char givenMark) {
  Columns numeric;
  for (const Cells *cells : all)
    for (size_t i = 0; i < cells->rules.size(); ++i)
      if (cells->rules[i].words.empty())
        numeric.push_back(cells->share.columns[i]);
  const NumberReader numbers(table, numeric, givenMark);

  auto lines = std::make_shared<std::vector<int64_t>>();
  Table::Rows rows(table);
  for (CsvRecord record; rows.next(record); lines->push_back(record.line)) {
    table.checkWidth(record);
    if (size_t first = record.firstFilled();
        isWordForTotals(record.cell(first)) &&
        std::ranges::none_of(all, [&](Cells *cells) { return cells->knowsWord(record, first); }))
      fail(table.origin(), ": line ", record.line, ": ", quote(record.cell(first)),
           " marks a row of totals; remove it");
    for (Cells *cells : all)
      cells->appendRow(record, numbers);
  }

  for (Cells *cells : all) {
    cells->values =
        Array::dense(table.origin(), cells->type, {std::ssize(*lines), cells->input.elements()},
                     cells->buffer.finish());
    cells->values.lines = lines;
  }
}

void Cells::appendRow(const CsvRecord &record, const NumberReader &numbers) {
  const int64_t size = sizeOf(type), row = std::ssize(gaps) / std::ssize(rules);
  char *destination = buffer.extend(input.elements() * size);
  gaps.resize(gaps.size() + rules.size());
  for (size_t i = 0; i < rules.size(); destination += rules[i++].width(input) * size) {
    size_t column = share.columns[i];
    std::optional<Number> value =
        rules[i].words.empty() ? readNumber(record, column, numbers) : readWord(record, i);
    if (!value) {
      acceptGap(record, column);
      gaps[row * rules.size() + i] = true;
      if (incomplete.empty() || incomplete.back() != row)
        incomplete.push_back(row);
    } else if (!store(*value, rules[i], destination)) {
      fail(share.table->place(record.line, column), ": ", quote(record.cell(column)),
           rules[i].words.empty()
               ? ""
               : concat(" is word number ", std::get<int64_t>(*value), ", which"),
           " does not convert to ", nameOf(input.type), ", the type of input ", quote(input.name));
    }
  }
}

std::optional<Number> Cells::readWord(const CsvRecord &record, size_t position) const {
  const Table &table = *share.table;
  size_t column = share.columns[position];
  std::string_view cell = record.cell(column);
  if (isGapAmongWords(cell, table.settings()))
    return std::nullopt;
  const ColumnRule &rule = rules[position];
  if (std::optional<int64_t> number = rule.numberOf(cell))
    return *number;
  table.checkUtf8(record, column);
  if (isWordForTotals(cell))
    fail(table.place(record.line, column), ": ", quote(cell), " marks a row of totals; remove it");
  fail(table.place(record.line, column), ": the word ", quote(cell), table.encodingHint(),
       " is not in the training data, which has ", quoteAll(rule.words),
       rule.isLabel ? "; to fine-tune on other classes, train with --load-partial" : "");
}

std::optional<Number> Cells::readNumber(const CsvRecord &record, size_t column,
                                        const NumberReader &numbers) const {
  const Table &table = *share.table;
  const TableSettings &settings = table.settings();
  std::string_view cell = record.cell(column);
  // Only the user's own marks can be numbers, such as -999.
  if (settings.missingMarks && isGapAmongNumbers(cell, settings))
    return std::nullopt;
  if (std::optional<Number> number = numbers.read(record, column)) {
    const auto *real = std::get_if<double>(&*number);
    bool isGap = real && std::isnan(*real) && (settings.missing || input.type != Scalar::F32);
    return isGap ? std::nullopt : number;
  }
  if (isGapAmongNumbers(cell, settings))
    return std::nullopt;
  table.checkUtf8(record, column);
  fail(table.place(record.line, column), ": ", quote(cell),
       " is not a number; correct it, list it in --missing-marks, or train with the column in "
       "--categories");
}

void Cells::acceptGap(const CsvRecord &record, size_t column) const {
  if (share.table->settings().missing.value_or(Missing::Refuse) != Missing::Refuse)
    return;
  std::string_view cell = record.cell(column);
  fail(share.table->place(record.line, column), ": ",
       cell.empty() ? "the value is missing" : quote(cell) + " marks a missing value",
       "; give --missing drop to leave out such rows, or --missing fill to fill them in");
}

bool Cells::knowsWord(const CsvRecord &record, size_t column) const {
  auto position = std::ranges::find(share.columns, column);
  return position != share.columns.end() &&
         rules[position - share.columns.begin()].numberOf(record.cell(column));
}

bool Cells::store(Number value, const ColumnRule &rule, char *destination) const {
  if (rule.isOneHot(input))
    return storeNumber(1.0, type, destination + std::get<int64_t>(value) * sizeOf(type));
  // Text is rounded to f32 whether or not it has a decimal mark.
  if (const auto *integer = std::get_if<int64_t>(&value); integer && input.type == Scalar::F32)
    value = static_cast<double>(*integer);
  return std::visit([&](auto number) { return storeNumber(number, type, destination); }, value);
}

void Cells::fillGaps() {
  for (int64_t row : incomplete) {
    // The bytes are this object's own buffer.
    char *destination = const_cast<char *>(values.bytes.data()) + row * values.strides.front();
    for (size_t i = 0; i < rules.size(); destination += rules[i++].width(input) * sizeOf(type))
      if (isGap(row, i) && !(rules[i].fill && store(*rules[i].fill, rules[i], destination)))
        fail(share.table->place((*values.lines)[row], share.columns[i]),
             ": the value is missing, and the training rows have none to fill it with");
  }
}

} // namespace tinyc::run
