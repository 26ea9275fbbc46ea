#include "tools/tinyc-run/tables/Table.h"

#include "tools/tinyc-run/data/Convert.h"
#include "tools/tinyc-run/support/Error.h"

#include <algorithm>
#include <iconv.h>
#include <set>

namespace tinyc::run {
namespace {

/// How many records are looked at to find the table's form.
constexpr size_t sampleSize = 200;

/// UTF-8 without a byte-order mark. Spreadsheets save "Unicode text" as UTF-16 with one.
Bytes toUtf8(const std::string &origin, const Bytes &contents) {
  std::string_view text = contents.view();
  if (text.starts_with("\xef\xbb\xbf"))
    return contents.from(3);
  if (!text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff"))
    return contents;

  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (converter == reinterpret_cast<iconv_t>(-1))
    failSystem(origin, "convert from UTF-16");
  Buffer decoded;
  size_t unread = text.size(), room = 2 * unread;
  char *in = const_cast<char *>(text.data()), *out = decoded.extend(room);
  iconv(converter, &in, &unread, &out, &room);
  iconv_close(converter);
  if (unread > 0)
    fail(origin, ": byte ", text.size() - unread, ": the UTF-16 text is truncated or damaged");
  decoded.retract(room);
  return decoded.finish();
}

Bytes decodeText(const std::string &origin, const Bytes &contents) {
  Bytes text = toUtf8(origin, contents);
  if (size_t zero = text.view().find('\0'); zero != std::string_view::npos)
    fail(origin, ": byte ", zero, ": this is not UTF-8 text; save the table as CSV UTF-8");
  return text;
}

bool holdsNumber(const CsvRecord &record) { return std::ranges::any_of(record.cells, isNumber); }

std::vector<CsvRecord> readSample(CsvReader reader) {
  std::vector<CsvRecord> sample;
  for (CsvRecord record; sample.size() < sampleSize && reader.next(record);)
    sample.push_back(record);
  return sample;
}

/// The one that splits the most records into cells with a number among them. A comma wins no tie,
/// since it may be a decimal mark.
char detectDelimiter(const std::string &origin, std::string_view text) {
  char best = ',';
  int64_t bestScore = 0;
  for (char candidate : {'\t', ';', '|', ',', ' '}) {
    int64_t score = 0;
    try {
      for (const CsvRecord &record : readSample({origin, text, candidate}))
        score +=
            record.cells.size() > 1 &&
            (candidate == ' ' ? std::ranges::all_of(record.cells, isNumber) : holdsNumber(record));
    } catch (const Error &) { // Its quotes do not pair up under this delimiter.
      continue;
    }
    if (score > bestScore)
      std::tie(best, bestScore) = std::pair(candidate, score);
  }
  return best;
}

bool isMissingValue(std::string_view cell) {
  constexpr std::array markers = {"", "na", "n/a", "#n/a", "null", "none", "?", "-"};
  return std::ranges::find(markers, lowerCase(cell)) != markers.end();
}

/// The columns that hold numbers in most of the records that hold any.
std::vector<size_t> findNumericColumns(const std::vector<CsvRecord> &sample) {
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

/// 0, 1, 2 and so on: the header that pandas gives to columns without names.
bool countsColumns(const CsvRecord &record) {
  for (size_t column = 0; column < record.cells.size(); ++column)
    if (record.cells[column] != concat(column))
      return false;
  return record.cells.size() > 2;
}

/// NumPy writes its header as a comment.
CsvRecord withoutCommentSign(CsvRecord record) {
  if (record.cells.front().starts_with("# "))
    record.cells.front() = std::string(trim(record.cell(0).substr(1)));
  return record;
}

/// How many of `names` the record holds, in any letter case.
int64_t countNames(const CsvRecord &record, const std::vector<std::string> &names) {
  std::set<std::string> cells;
  std::ranges::transform(record.cells, std::inserter(cells, cells.end()), lowerCase);
  return std::ranges::count_if(
      names, [&](const std::string &name) { return cells.contains(lowerCase(name)); });
}

} // namespace

bool looksLikeTable(const std::string &origin, const Bytes &contents) {
  try {
    Bytes text = decodeText(origin, contents);
    std::vector<CsvRecord> sample =
        readSample({origin, text.view(), detectDelimiter(origin, text.view())});
    auto rows = std::ranges::count_if(sample, holdsNumber);
    return rows > 0 && 2 * rows >= std::ssize(sample);
  } catch (const Error &) {
    return false;
  }
}

Table::Table(std::string origin, const Bytes &contents, const TableOptions &options,
             const HeaderClues &clues)
    : path(std::move(origin)), text(decodeText(path, contents)), decimalMark(options.decimalMark) {
  delimiter = options.delimiter ? options.delimiter : detectDelimiter(path, text.view());
  body.emplace(path, text.view(), delimiter);
  findHeader(clues);

  // The header says which columns there are. Without one, the first row does.
  CsvRecord first;
  if (CsvReader reader = *body; !nextRow(reader, first))
    fail(path, ": holds no rows of numbers");
  firstLine = heading ? heading->line : first.line;
  size_t width = heading ? heading->cells.size() : first.cells.size();
  for (size_t column = 0; column < width; ++column)
    if (heading ? !heading->cell(column).empty() || !first.cell(column).empty()
                : !used.empty() || !first.cell(column).empty())
      used.push_back(column);
  if (!heading && countsColumns(first))
    warn(path, ": line ", first.line,
         ": is read as a row of data, though it may be a header that numbers the columns; if it "
         "is, name them with --columns");
}

void Table::findHeader(const HeaderClues &clues) {
  std::vector<CsvRecord> sample = readSample(*body);
  std::vector<size_t> numeric = findNumericColumns(sample);
  auto inNumericColumns = [&](const CsvRecord &record, auto test) {
    return std::ranges::count_if(numeric, [&](size_t column) { return test(record.cell(column)); });
  };
  auto namesEarlierColumns = [&](const CsvRecord &record) {
    return std::ranges::any_of(clues.earlierColumns, [&](const std::vector<std::string> &names) {
      return countNames(record, names) == std::ssize(names);
    });
  };
  // An index column may go without a name.
  auto hasOnlyNames = [&](const CsvRecord &record) {
    auto isName = [](std::string_view cell) { return !isNumber(cell) && !isMissingValue(cell); };
    bool hasIndex = numeric.size() > 1 && record.cell(numeric.front()).empty();
    return inNumericColumns(record, isName) + hasIndex == std::ssize(numeric);
  };

  // The header is the last line that could be one, among those before the first whole row.
  std::optional<size_t> named, wordy;
  for (size_t i = 0; i < sample.size(); ++i) {
    bool isWholeRow = inNumericColumns(sample[i], isNumber) == std::ssize(numeric);
    if (countNames(withoutCommentSign(sample[i]), clues.names) > 0 && !(isWholeRow && named))
      named = i;
    else if (hasOnlyNames(sample[i]))
      wordy = i;
    if (isWholeRow)
      break;
  }

  size_t skipped = 0;
  if (std::optional<size_t> index = named ? named : wordy) {
    heading = withoutCommentSign(sample[*index]);
    skipped = *index + 1;
  } else {
    // Titles. A line with a number in it may be a damaged row, which must be reported.
    auto isTitle = [](const CsvRecord &record) {
      return !holdsNumber(record) && !std::ranges::all_of(record.cells, isMissingValue);
    };
    skipped = std::ranges::find_if_not(sample, isTitle) - sample.begin();
    if (skipped < sample.size() && namesEarlierColumns(sample[skipped])) {
      heading = sample[skipped++];
      warn(path, ": line ", heading->line,
           ": is taken for the header, since it has the names of an earlier table's columns");
    } else if (skipped > 0 && skipped < sample.size()) {
      warn(path, ": line ", sample[skipped - 1].line, ": ", quote(sample[skipped - 1].cell(0)),
           " is taken for a title, since it has no name for each column");
    }
  }
  for (CsvRecord record; skipped > 0; --skipped)
    body->next(record);
}

bool Table::nextRow(CsvReader &reader, CsvRecord &record) const {
  while (reader.next(record)) {
    bool isComment = record.cell(0).starts_with("# ") && !holdsNumber(record);
    if (!isComment && !(heading && record.cells == heading->cells))
      return true;
  }
  return false;
}

void Table::checkRow(const CsvRecord &record) const {
  auto filled = std::ranges::find_if_not(record.cells, &std::string::empty);
  if (record.cells.size() > used.back() + 1 ||
      filled < record.cells.begin() + std::min(used.front(), record.cells.size()))
    fail(path, ": line ", record.line, ": the row has ",
         counted(record.cells.end() - filled, "cell"), ", and the ",
         heading ? "header" : "first row", " has ", used.size(),
         delimiter == ',' ? "; if the commas are decimal marks, give --delimiter ';'" : "");
  if (std::string word = lowerCase(*filled);
      word == "total" || word == "sum" || word == "grand total")
    fail(path, ": line ", record.line, ": ", quote(*filled), " marks a row of totals; remove it");
}

Table::Marks Table::surveyMarks(const std::vector<Selection> &selections) const {
  Marks marks;
  // Without a comma in any cell, a point is a decimal point, unless semicolons hint at a locale
  // that groups digits with it.
  bool mayHoldCommas = text.view().find(delimiter == ',' ? '"' : ',') != std::string_view::npos;
  if (decimalMark || (!mayHoldCommas && delimiter != ';'))
    return {decimalMark != ',', decimalMark == ','};

  CsvReader reader = *body;
  for (CsvRecord record; nextRow(reader, record);)
    for (const Selection &selection : selections)
      for (size_t column : selection.columns) {
        bool withPoint = parseNumber(record.cell(column), '.').has_value(),
             withComma = parseNumber(record.cell(column), ',').has_value();
        marks.point |= withPoint && !withComma;
        marks.comma |= withComma && !withPoint;
      }
  return marks;
}

Number Table::readNumber(const CsvRecord &record, size_t column, const Marks &marks) const {
  std::string_view cell = record.cell(column);
  if (cell.empty())
    fail(place(record, column), ": the value is missing");
  std::optional<Number> withPoint = decimalMark != ',' ? parseNumber(cell, '.') : std::nullopt;
  bool hasComma = cell.find(',') != std::string_view::npos;
  bool pointIsSettled = !marks.comma && (marks.point || delimiter != ';');
  if (withPoint && !hasComma && (pointIsSettled || cell.find('.') == std::string_view::npos))
    return *withPoint;

  std::optional<Number> withComma = decimalMark != '.' ? parseNumber(cell, ',') : std::nullopt;
  if (!withPoint && !withComma)
    fail(place(record, column), ": ", quote(cell),
         isMissingValue(cell) ? " marks a missing value" : " is not a number");
  if (!withPoint || !withComma)
    return withPoint ? *withPoint : *withComma;
  if (marks.point != marks.comma)
    return marks.point ? *withPoint : *withComma;
  fail(place(record, column), ": ", quote(cell),
       " is ambiguous, since its mark may start the decimals or group the thousands; give "
       "--decimal point or --decimal comma");
}

std::string Table::place(const CsvRecord &record, size_t column) const {
  bool isNamed = heading && !heading->cell(column).empty();
  return concat(path, ": line ", record.line, ", column ",
                isNamed ? quote(heading->cell(column)) : concat(column + 1));
}

std::vector<Array> Table::read(const std::vector<Selection> &selections) const {
  Marks marks = surveyMarks(selections);
  std::vector<Buffer> buffers(selections.size());
  int64_t rows = 0;
  CsvReader reader = *body;
  for (CsvRecord record; nextRow(reader, record); ++rows) {
    checkRow(record);
    for (size_t i = 0; i < selections.size(); ++i) {
      const Input &input = *selections[i].input;
      for (size_t column : selections[i].columns) {
        auto store = [&](auto value) {
          return storeNumber(value, input.type, buffers[i].extend(sizeOf(input.type)));
        };
        Number number = readNumber(record, column, marks);
        // Text is rounded to f32 whether or not it has a decimal mark.
        if (const auto *integer = std::get_if<int64_t>(&number);
            integer && input.type == Scalar::F32)
          number = static_cast<double>(*integer);
        if (!std::visit(store, number))
          fail(place(record, column), ": ", quote(record.cell(column)), " does not convert to ",
               nameOf(input.type), ", the type of input ", quote(input.name));
      }
    }
  }

  std::vector<Array> arrays;
  arrays.reserve(selections.size());
  for (size_t i = 0; i < selections.size(); ++i)
    arrays.push_back(Array::dense(path, selections[i].input->type,
                                  {rows, std::ssize(selections[i].columns)}, buffers[i].finish()));
  return arrays;
}

} // namespace tinyc::run
