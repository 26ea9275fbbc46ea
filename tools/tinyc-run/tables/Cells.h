#pragma once

#include "tools/tinyc-run/tables/NumberReader.h"
#include "tools/tinyc-run/tables/TableColumns.h"

namespace tinyc::run {

/// The rows that one table gives one input, as numbers.
class Cells {
public:
  /// The rules must outlast it. `type` is the input's, or f64.
  Cells(const Input &input, Scalar type, const ColumnRules &rules, Share share)
      : input(input), rules(rules), share(std::move(share)), type(type) {}

  /// Reads a table once, for all the inputs that take columns from it. `givenMark` is what
  /// `--decimal` says in this command.
  static void readAll(const Table &table, std::span<Cells *const> all, char givenMark);

  const Array &array() const { return values; }
  /// Whether the cell of a row and of the input's column at `position` is missing.
  bool isGap(int64_t row, size_t position) const { return gaps[row * rules.size() + position]; }
  const std::vector<int64_t> &rowsWithGaps() const { return incomplete; }
  /// Puts in the values that the rules now have.
  void fillGaps();

  const Input &input;

private:
  void appendRow(const CsvRecord &record, const NumberReader &numbers);
  std::optional<Number> readWord(const CsvRecord &record, size_t position) const;
  std::optional<Number> readNumber(const CsvRecord &record, size_t column,
                                   const NumberReader &numbers) const;
  void acceptGap(const CsvRecord &record, size_t column) const;
  bool knowsWord(const CsvRecord &record, size_t column) const;
  /// `destination` is the first of the column's elements, which are zero. False if they cannot hold
  /// the value.
  bool store(Number value, const ColumnRule &rule, char *destination) const;

  const ColumnRules &rules;
  const Share share;
  const Scalar type;
  Buffer buffer;
  Array values;
  std::vector<bool> gaps;
  std::vector<int64_t> incomplete;
};

} // namespace tinyc::run
