#include "tools/tinyc-run/tables/Words.h"

#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/tables/Gaps.h"

#include <algorithm>
#include <unordered_map>

namespace tinyc::run {
namespace {

/// How often a column has each text.
using Census = std::unordered_map<std::string, int64_t>;

/// `$5` and `12%` are numbers that cannot be read, and would make poor categories.
bool isAmount(std::string cell) {
  for (std::string_view sign : {"%", "$", "\u20ac", "\u00a3", "\u00a5"})
    if (size_t at = cell.find(sign); at != std::string::npos)
      cell.erase(at, sign.size());
  return isNumber(trim(cell));
}

/// Words must outnumber the numbers, both in cells and in kinds. Otherwise they are slips.
bool holdsWords(const Census &census, const TableSettings &settings) {
  int64_t wordCells = 0, numberCells = 0, words = 0, numbers = 0;
  for (const auto &[cell, count] : census) {
    if (isGapAmongNumbers(cell, settings))
      continue;
    bool isWord = !isAmount(cell);
    (isWord ? wordCells : numberCells) += count;
    ++(isWord ? words : numbers);
  }
  return wordCells > std::max<int64_t>(numberCells, 1) && words > numbers;
}

std::vector<std::string> listWords(const Census &census, const TableSettings &settings,
                                   bool takesAll) {
  std::vector<std::string> words;
  // What is left out here is refused, with its line, when the rows are read.
  for (const auto &[cell, count] : census)
    if (!isGapAmongWords(cell, settings) && (takesAll || count > 1 || !isWordForTotals(cell)))
      words.push_back(cell);
  std::ranges::sort(words);
  return words;
}

std::string describeColumn(const Share &share, size_t position) {
  size_t column = share.columns[position];
  std::string_view name = share.table->nameOf(column);
  return name.empty() ? concat("column ", column + 1) : quote(name);
}

[[noreturn]] void failWidth(const ColumnRules &rules, const Share &share, const Input &input) {
  const Table &table = *share.table;
  std::vector<std::string> names, spread;
  for (size_t i = 0; i < rules.size(); ++i) {
    names.emplace_back(table.nameOf(share.columns[i]));
    if (const auto &words = rules[i].words; rules[i].isOneHot(input))
      spread.push_back(
          concat(describeColumn(share, i), " has ", words.size(), " (", quoteAll(words, 5), ")"));
  }
  fail(table.origin(), ": line ", table.definingLine(), ": input ", quote(input.name),
       " has rows of shape ", formatShape(input.shape), " and would get ",
       counted(std::ssize(rules), "column"), table.header() ? " (" + quoteAll(names) + ")" : "",
       spread.empty() ? "" : ", with an element for each word: " + join(spread, ", "),
       "; rows of shape [", widthOf(rules, input), "] would fit",
       table.header() ? concat(", or choose them with --columns ", input.name, "=a,b,c") : "");
}

} // namespace

bool isWordForTotals(std::string_view cell) {
  constexpr auto words = std::to_array<std::string_view>({"total", "totals", "sum", "grand total"});
  return std::ranges::find(words, lowerCase(cell)) != words.end();
}

bool isNamedAsCategories(std::string_view column, const Input &input, const TableOptions &options) {
  return std::ranges::any_of(options.categories, [&](const std::string &name) {
    return name == input.name || (!name.empty() && lowerCase(name) == lowerCase(column));
  });
}

ColumnRules findWords(std::span<const Share> shares, const Input &input,
                      const TableOptions &options) {
  const Share &first = shares.front();
  auto isNamed = [&](size_t i) {
    return isNamedAsCategories(first.table->nameOf(first.columns[i]), input, options);
  };
  // By position. A table of numbers is not read twice.
  std::map<size_t, Census> censuses;
  for (const Share &share : shares)
    for (size_t i = 0; i < share.columns.size(); ++i)
      if (share.table->mayHoldWords(share.columns[i]) || isNamed(i))
        censuses[i];
  for (const Share &share : shares) {
    Table::Rows rows(*share.table);
    for (CsvRecord record; !censuses.empty() && rows.next(record);) {
      share.table->checkWidth(record);
      for (auto &[i, census] : censuses)
        if (census[std::string(record.cell(share.columns[i]))]++ == 0)
          share.table->checkUtf8(record, share.columns[i]);
    }
  }

  ColumnRules rules(first.columns.size());
  const TableSettings &settings = first.table->settings();
  for (const auto &[i, census] : censuses)
    if (isNamed(i) || holdsWords(census, settings))
      rules[i] = {listWords(census, settings, isNamed(i)), std::nullopt, input.classes > 0};
  return rules;
}

void checkRulesFit(const ColumnRules &rules, const Share &share, const Input &input) {
  if (widthOf(rules, input) != input.elements())
    failWidth(rules, share, input);
  for (size_t i = 0; i < rules.size(); ++i)
    if (const auto &words = rules[i].words;
        input.classes > 0 && !words.empty() && std::ssize(words) != input.classes)
      fail(share.table->origin(), ": ", describeColumn(share, i), " has ",
           counted(std::ssize(words), "label"), " (", quoteAll(words), "), but the model has ",
           input.classes, " classes for input ", quote(input.name),
           "; words are numbered in byte order, so there must be one for each class");
}

} // namespace tinyc::run
