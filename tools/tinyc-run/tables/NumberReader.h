#pragma once

#include "tools/tinyc-run/tables/Table.h"

namespace tinyc::run {

/// Reads a table's numbers, with the decimal mark that its columns of numbers agree on.
class NumberReader {
public:
  /// `givenMark` is what `--decimal` says in this command, or 0.
  NumberReader(const Table &table, std::span<const size_t> columns, char givenMark);

  /// Nothing, if the cell is no number. Fails if it could be either of two.
  std::optional<Number> read(const CsvRecord &record, size_t column) const;

private:
  const Table &table;
  char givenMark;
  /// Whether some number can be read only with this decimal mark.
  bool needsPoint = false, needsComma = false;
};

} // namespace tinyc::run
