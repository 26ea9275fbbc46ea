// What a table's first lines say about its delimiter and its header.

#pragma once

#include "tools/tinyc-run/tables/CsvReader.h"
#include "tools/tinyc-run/tables/TableConventions.h"

namespace tinyc::run {

/// How many records are looked at to find a table's form.
constexpr size_t sampleSize = 200;
using Sample = std::vector<CsvRecord>;

Sample readSample(CsvReader reader);
bool holdsNumber(const CsvRecord &record);

/// `earlier` is what the training tables had, or 0. It holds wherever it makes sense of the text.
char detectDelimiter(const std::string &origin, std::string_view text, char earlier);

/// What tells a header from a row of data, even if its names are numbers or its rows are words.
struct HeaderClues {
  /// The inputs' and those of `--columns`. One of them is enough.
  std::vector<std::string> names;
  /// What `--header` says in this command.
  std::optional<bool> answer;
  const TableConventions &earlier;
};

/// What comes before the rows.
struct Preamble {
  std::optional<CsvRecord> header;
  /// Titles included.
  size_t records = 0;
  /// Whether a later line that equals the header repeats it, rather than being a row.
  bool headerMayRecur = false;
};

Preamble findPreamble(const std::string &origin, const Sample &sample, const HeaderClues &clues);

} // namespace tinyc::run
