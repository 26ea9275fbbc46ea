#pragma once

#include "tools/tinyc-run/tables/Layout.h"

namespace tinyc::run {

/// Whether this is text with a number among the cells of at least half of its first lines.
bool looksLikeTable(const std::string &origin, const Bytes &contents,
                    const TableSettings &settings);

/// A CSV or TSV file, with its delimiter, its header and its first row of data found.
class Table {
public:
  /// `given` are this command's options, and `clues.earlier` has them on top of the recorded ones.
  Table(std::string origin, const Bytes &contents, const TableSettings &given,
        const HeaderClues &clues);
  Table(const Table &) = delete;
  Table &operator=(const Table &) = delete;

  const std::string &origin() const { return path; }
  const TableSettings &settings() const { return inEffect; }
  char delimiter() const { return separator; }
  bool contains(char c) const { return text.view().find(c) != std::string_view::npos; }
  /// Null if there is none.
  const CsvRecord *header() const { return preamble.header ? &*preamble.header : nullptr; }
  /// Empty if it has none.
  std::string_view nameOf(size_t column) const { return header() ? header()->cell(column) : ""; }
  /// The places of the columns that have something in them.
  const std::vector<size_t> &columns() const { return used; }
  /// False if its first cells are numbers, with or without gaps.
  bool mayHoldWords(size_t column) const { return mayBeWordy[column]; }

  /// The line that says which columns there are: the header, or else the first row.
  int64_t definingLine() const { return firstLine; }
  /// For messages: the file, the line and the column.
  std::string place(int64_t line, size_t column) const;
  /// What to add to a message about a name or a word that was not found.
  std::string encodingHint() const;

  /// Reads the rows of data, passing over comments and repeated headers. A row without any cell is
  /// one of them if others follow it.
  class Rows {
  public:
    explicit Rows(const Table &table) : table(table), reader(*table.body) {}
    bool next(CsvRecord &record);

  private:
    bool isEmptyRow(const CsvRecord &record);

    const Table &table;
    CsvReader reader;
    /// That of a filled row which was found by looking ahead.
    int64_t filledLine = 0;
  };

  /// Fails if the row has cells outside the table's columns.
  void checkWidth(const CsvRecord &record) const;
  void checkUtf8(const CsvRecord &record, size_t column) const;

private:
  void skipPreamble();
  bool isFilledRow(const CsvRecord &record) const;
  Sample readFirstRows() const;
  void findColumns(const Sample &rows);
  void findWordyColumns(const Sample &rows);
  bool isDoubleSpaced(const Sample &rows) const;

  std::string path;
  TableSettings inEffect;
  Bytes text;
  char separator = ',';
  Preamble preamble;
  /// At the first row of data.
  std::optional<CsvReader> body;
  std::vector<size_t> used;
  std::vector<bool> mayBeWordy;
  /// That is how a spreadsheet writes an empty cell in a table of one column.
  bool blankLinesAreRows = false;
  int64_t firstLine = 0;
};

} // namespace tinyc::run
