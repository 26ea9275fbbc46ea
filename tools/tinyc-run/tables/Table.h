#pragma once

#include "tools/tinyc-run/data/Array.h"
#include "tools/tinyc-run/tables/CsvReader.h"
#include "tools/tinyc-run/tables/Number.h"
#include "tools/tinyc-run/tables/TableOptions.h"

namespace tinyc::run {

/// Whether this is text with a number among the cells of at least half of its first lines.
bool looksLikeTable(const std::string &origin, const Bytes &contents);

/// What tells a header from a row of data, even if its names are numbers.
struct HeaderClues {
  /// The inputs' and those of `--columns`. One of them is enough.
  std::vector<std::string> names;
  /// The columns that inputs took from earlier tables. It takes all those of one input.
  std::vector<std::vector<std::string>> earlierColumns;
};

/// A CSV or TSV file, with its delimiter, its header and its first row of data found.
class Table {
public:
  Table(std::string origin, const Bytes &contents, const TableOptions &options,
        const HeaderClues &clues);
  Table(const Table &) = delete;
  Table &operator=(const Table &) = delete;

  const std::string &origin() const { return path; }
  /// Null if there is none.
  const CsvRecord *header() const { return heading ? &*heading : nullptr; }
  /// The places of the columns that have something in them.
  const std::vector<size_t> &columns() const { return used; }

  /// The line that says which columns there are: the header, or else the first row.
  int64_t definingLine() const { return firstLine; }

  struct Selection {
    const Input *input;
    /// One for each element of the input's row.
    std::vector<size_t> columns;
  };

  /// Gives an array for each selection, in its input's type.
  std::vector<Array> read(const std::vector<Selection> &selections) const;

private:
  /// What the numbers that can be read in only one way say about the decimal mark.
  struct Marks {
    bool point = false, comma = false;
  };

  void findHeader(const HeaderClues &clues);
  /// Reads the next row of data, passing over comments and repeated headers.
  bool nextRow(CsvReader &reader, CsvRecord &record) const;
  void checkRow(const CsvRecord &record) const;
  Marks surveyMarks(const std::vector<Selection> &selections) const;
  Number readNumber(const CsvRecord &record, size_t column, const Marks &marks) const;
  std::string place(const CsvRecord &record, size_t column) const;

  std::string path;
  Bytes text;
  char delimiter = ',', decimalMark = 0;
  std::optional<CsvRecord> heading;
  /// At the first row of data.
  std::optional<CsvReader> body;
  std::vector<size_t> used;
  int64_t firstLine = 0;
};

} // namespace tinyc::run
