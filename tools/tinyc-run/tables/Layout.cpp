#include "tools/tinyc-run/tables/Layout.h"

#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/tables/Gaps.h"

#include <algorithm>
#include <set>

namespace tinyc::run {
namespace {

using Names = std::span<const std::string>;

/// The candidate with which most of the first records pass the test; the first of equals, or 0.
template <typename Test>
char bestDelimiter(const std::string &origin, std::string_view text, std::string_view candidates,
                   Test test) {
  char best = 0;
  int64_t bestScore = 0;
  for (char candidate : candidates) {
    try {
      int64_t score =
          std::ranges::count_if(readSample({origin, text, candidate}),
                                [&](const CsvRecord &record) { return test(record, candidate); });
      if (score > bestScore)
        std::tie(best, bestScore) = std::pair(candidate, score);
    } catch (const Error &) { // Its quotes do not pair up under this delimiter.
      continue;
    }
  }
  return best;
}

/// The columns that hold numbers in most of the records that hold any.
std::vector<size_t> findNumericColumns(const Sample &sample) {
  std::vector<size_t> counts, numeric;
  size_t records = 0;
  for (const CsvRecord &record : sample) {
    counts.resize(std::max(counts.size(), record.cells.size()));
    records += holdsNumber(record);
    for (size_t column = 0; column < record.cells.size(); ++column)
      counts[column] += isNumber(record.cells[column]);
  }
  for (size_t column = 0; column < counts.size(); ++column)
    if (counts[column] > 0 && 2 * counts[column] >= records)
      numeric.push_back(column);
  return numeric;
}

/// How many of the first names are 0, 1, 2 and so on, as pandas calls columns without names.
size_t countNumbered(Names names) {
  size_t count = 0;
  while (count < names.size() && names[count] == concat(count))
    ++count;
  return count;
}

bool isWord(std::string_view cell) { return !isNumber(cell) && !isUsualGap(cell); }

/// NumPy writes its header as a comment.
CsvRecord withoutCommentSign(CsvRecord record) {
  if (record.cells.front().starts_with("# "))
    record.cells.front() = std::string(trim(record.cell(0).substr(1)));
  return record;
}

std::set<std::string> inLowerCase(Names names) {
  std::set<std::string> lower;
  std::ranges::transform(names, std::inserter(lower, lower.end()), lowerCase);
  return lower;
}

/// Its functions take a record's place in the sample.
class HeaderFinder {
public:
  HeaderFinder(const std::string &origin, const Sample &sample, const HeaderClues &clues)
      : origin(origin), sample(sample), clues(clues) {}

  Preamble find() const {
    if (sample.empty())
      return {};
    if (numeric.empty())
      return findAmongWords();
    if (std::optional<size_t> header = findAboveNumbers())
      return headedBy(*header);

    size_t first = 0;
    while (first < sample.size() && isTitle(first))
      ++first;
    if (first < sample.size() && isHeaderOfNumbers(sample[first]))
      return headedBy(first);
    return withoutHeader(first);
  }

private:
  Preamble headedBy(size_t i) const {
    const CsvRecord &header = sample[i];
    bool looksLikeRow = numeric.empty() ? header.cells.size() == 1 : isWholeRow(header);
    return {withoutCommentSign(header), i + 1, !looksLikeRow};
  }

  Preamble withoutHeader(size_t titles) const {
    if (titles > 0 && titles < sample.size())
      warn(origin, ": line ", sample[titles - 1].line, ": ", quote(sample[titles - 1].cell(0)),
           " is taken for a title, since it has no name for each column");
    return {std::nullopt, titles};
  }

  template <typename Test>
  size_t countInNumericColumns(const CsvRecord &record, Test test) const {
    return std::ranges::count_if(numeric, [&](size_t column) { return test(record.cell(column)); });
  }

  bool isWholeRow(const CsvRecord &record) const {
    return countInNumericColumns(record, isNumber) == numeric.size();
  }

  /// An index column may go without a name.
  bool hasOnlyNames(const CsvRecord &record) const {
    bool hasIndex = numeric.size() > 1 && record.cell(numeric.front()).empty();
    return countInNumericColumns(record, isWord) + hasIndex == numeric.size();
  }

  /// A word that later rows have in the same column is a category, not a name.
  bool recurs(size_t i, size_t column) const {
    const CsvRecord &record = sample[i];
    return !record.cell(column).empty() &&
           std::any_of(sample.begin() + i + 1, sample.end(), [&](const CsvRecord &later) {
             return later.cell(column) == record.cell(column) &&
                    (record.cells.size() == 1 || later.cells != record.cells);
           });
  }

  size_t countRecurring(size_t i) const {
    size_t count = 0;
    for (size_t column = 0; column < sample[i].cells.size(); ++column)
      count += recurs(i, column);
    return count;
  }

  /// A line with a number or a mark of a gap may be a damaged row, which must be reported.
  bool isTitle(size_t i) const {
    return countRecurring(i) == 0 &&
           std::ranges::all_of(sample[i].cells, [](const std::string &cell) {
             return cell.empty() || isWord(cell);
           });
  }

  bool hasWantedName(size_t i, bool onlyNumbers = false) const {
    const CsvRecord record = withoutCommentSign(sample[i]);
    for (size_t column = 0; column < record.cells.size(); ++column)
      if (const std::string &cell = record.cells[column];
          wantedNames.contains(lowerCase(cell)) &&
          (isNumber(cell) || (!onlyNumbers && (record.cells.size() == 1 || !recurs(i, column)))))
        return true;
    return false;
  }

  /// It takes all those of one input. Mere column numbers are too likely to be a row's values.
  bool hasEarlierNames(const CsvRecord &record) const {
    const std::set<std::string> cells = inLowerCase(record.cells);
    return std::ranges::any_of(clues.earlier.columns, [&](const auto &entry) {
      return countNumbered(entry.second) < entry.second.size() &&
             std::ranges::includes(cells, inLowerCase(entry.second));
    });
  }

  bool isEarlierWord(std::string_view cell) const {
    return std::ranges::any_of(clues.earlier.rules, [&](const auto &entry) {
      return std::ranges::any_of(
          entry.second, [&](const ColumnRule &rule) { return rule.numberOf(cell).has_value(); });
    });
  }

  /// The last line that could be the header, among those up to the first whole row.
  std::optional<size_t> findAboveNumbers() const {
    std::optional<size_t> named, wordy;
    for (size_t i = 0; i < sample.size(); ++i) {
      bool isRow = isWholeRow(sample[i]);
      if (!(isRow && named) && hasWantedName(i, /*onlyNumbers=*/isRow && wordy))
        named = i;
      else if (hasOnlyNames(sample[i]))
        wordy = i;
      if (isRow)
        break;
    }
    return named ? named : wordy;
  }

  /// As in `,0,1`. pandas leaves the name of its index empty, though not the column.
  bool numbersColumnsAfterIndex(const CsvRecord &first) const {
    Names names = Names(first.cells).subspan(1);
    size_t numbered = countNumbered(names);
    auto hasIndex = [](const CsvRecord &record) { return !record.cell(0).empty(); };
    return !hasIndex(first) && numbered > 0 &&
           std::ranges::all_of(names.subspan(numbered), isWord) && hasIndex(sample.back());
  }

  bool mayNumberColumns(const CsvRecord &first) const {
    size_t numbered = countNumbered(first.cells);
    // A lone 0 above whole numbers is how most lists of labels begin.
    if (first.cells.size() == 1)
      return numbered == 1 && std::ranges::any_of(sample, [](const CsvRecord &record) {
               return record.cell(0).find_first_not_of("-0123456789") != std::string_view::npos &&
                      !isUsualGap(record.cell(0));
             });
    return numbered > 1 && std::ranges::all_of(Names(first.cells).subspan(numbered), isWord);
  }

  bool isHeaderOfNumbers(const CsvRecord &first) const {
    if (clues.answer)
      return *clues.answer;
    if (numbersColumnsAfterIndex(first))
      return true;
    if (hasEarlierNames(first)) {
      if (earlierAnswer() != true)
        warn(origin, ": line ", first.line,
             ": is taken for the header, since it has the names of an earlier table's columns");
      return true;
    }
    if (!mayNumberColumns(first))
      return false;
    if (!earlierAnswer())
      fail(origin, ": line ", first.line,
           ": is this a header that numbers the columns, or a row of data? Give --header yes or "
           "--header no");
    return *earlierAnswer();
  }

  /// The first line that is as wide as most is the header, unless its words are those of rows.
  Preamble findAmongWords() const {
    std::map<size_t, size_t, std::greater<>> widths;
    for (const CsvRecord &record : sample)
      ++widths[record.cells.size()];
    size_t usualWidth =
        std::ranges::max_element(widths, {}, [](const auto &entry) { return entry.second; })->first;
    size_t first = 0;
    while (sample[first].cells.size() < usualWidth && isTitle(first) && !hasWantedName(first))
      ++first;

    const CsvRecord &record = sample[first];
    if (hasWantedName(first) || hasEarlierNames(record))
      return headedBy(first);
    if (clues.answer)
      return *clues.answer ? headedBy(first) : withoutHeader(first);
    if (earlierAnswer() == false || 2 * countRecurring(first) >= record.cells.size() ||
        std::ranges::all_of(record.cells, [&](const std::string &cell) {
          return isUsualGap(cell) || isEarlierWord(cell);
        }))
      return withoutHeader(first);
    if (record.cells.size() == 1)
      warn(origin, ": line ", record.line, ": ", quote(record.cell(0)),
           " is taken for the header; if it is a row, give --header no");
    return headedBy(first);
  }

  std::optional<bool> earlierAnswer() const { return clues.earlier.settings.hasHeader; }

  const std::string &origin;
  const Sample &sample;
  const HeaderClues &clues;
  const std::set<std::string> wantedNames = inLowerCase(clues.names);
  const std::vector<size_t> numeric = findNumericColumns(sample);
};

} // namespace

Sample readSample(CsvReader reader) {
  Sample sample;
  for (CsvRecord record; sample.size() < sampleSize && reader.next(record);)
    sample.push_back(record);
  return sample;
}

bool holdsNumber(const CsvRecord &record) { return std::ranges::any_of(record.cells, isNumber); }

char detectDelimiter(const std::string &origin, std::string_view text, char earlier) {
  // A comma wins no tie, since it may be a decimal mark.
  std::string candidates = std::string(earlier ? 1 : 0, earlier) + "\t;|, ";
  auto findsNumbers = [&](const CsvRecord &record, char candidate) {
    if (candidate == earlier)
      return holdsNumber(record);
    return record.cells.size() > 1 &&
           (candidate == ' ' ? std::ranges::all_of(record.cells, isNumber) : holdsNumber(record));
  };
  if (char delimiter = bestDelimiter(origin, text, candidates, findsNumbers))
    return delimiter;

  auto findsWords = [&](const CsvRecord &record, char candidate) {
    return record.cells.size() > 1 && (candidate != ' ' || candidate == earlier);
  };
  char delimiter = bestDelimiter(origin, text, candidates, findsWords);
  if (!delimiter)
    return ',';
  // In a single column, a word here and there may have a semicolon or a bar in it.
  Sample sample = readSample({origin, text, delimiter});
  auto isSplit = [](const CsvRecord &record) { return record.cells.size() > 1; };
  return 2 * std::ranges::count_if(sample, isSplit) > std::ssize(sample) ? delimiter : ',';
}

Preamble findPreamble(const std::string &origin, const Sample &sample, const HeaderClues &clues) {
  return HeaderFinder(origin, sample, clues).find();
}

} // namespace tinyc::run
