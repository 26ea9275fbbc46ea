#include "tools/tinyc-run/tables/TableColumns.h"

#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/tables/Table.h"

#include <algorithm>
#include <set>

namespace tinyc::run {
namespace {

using Columns = std::vector<size_t>;
using Names = std::vector<std::string>;

bool isSameName(const std::string &first, const std::string &second) {
  return lowerCase(first) == lowerCase(second);
}

class Assigner {
public:
  Assigner(const Table &table, const TableRequest &request)
      : table(table), request(request), inputs(request.inputs) {
    if (table.header())
      for (size_t column : table.columns())
        byLowerCaseName[lowerCase(table.header()->cell(column))].push_back(column);
  }

  /// By the index of their input.
  std::map<size_t, Columns> assign() {
    std::vector<size_t> remaining;
    for (size_t i = 0; i < inputs.size(); ++i) {
      // An input that is not read still keeps its columns from the others.
      Columns columns = table.header() ? namedColumns(i) : Columns();
      for (size_t column : columns)
        unclaimed.erase(column);
      if (isWanted(i) && columns.empty())
        remaining.push_back(i);
      else if (isWanted(i))
        assigned[i] = columns;
    }
    if (!request.onlyInput)
      std::erase_if(remaining, [&](size_t i) {
        return request.suppliedElsewhere[i] &&
               (remaining.size() > 1 || std::ssize(unclaimed) != inputs[i].elements());
      });
    if (remaining.size() > 1)
      failSeveralRemain(remaining);
    if (!remaining.empty())
      assigned[remaining.front()] = leftovers(inputs[remaining.front()]);
    if (assigned.empty())
      fail(table.origin(), ": no input takes any of its columns");

    for (const auto &[i, columns] : assigned) {
      if (std::ssize(columns) != inputs[i].elements())
        fail(table.origin(), ": line ", table.definingLine(), ": input ", quote(inputs[i].name),
             " has rows of shape ", formatShape(inputs[i].shape), " and would get ",
             counted(std::ssize(columns), "column"),
             table.header() ? concat(" (", quoteAll(namesOf(columns)),
                                     "); choose them with --columns ", inputs[i].name, "=a,b,c")
                            : ", as only so many cells of the first row are filled");
      if (table.header())
        settle(inputs[i], namesOf(columns));
    }
    return assigned;
  }

private:
  bool isWanted(size_t i) const { return inputs[i].needed && request.onlyInput.value_or(i) == i; }

  std::vector<std::string> namesOf(const Columns &columns) const {
    std::vector<std::string> names;
    for (size_t column : columns)
      names.emplace_back(table.header()->cell(column));
    return names;
  }

  /// Letter case counts only if it has to.
  Columns findAll(const std::string &name) const {
    auto alike = byLowerCaseName.find(lowerCase(name));
    if (alike == byLowerCaseName.end())
      return {};
    Columns exact = alike->second;
    std::erase_if(exact, [&](size_t column) { return table.header()->cell(column) != name; });
    return exact.empty() ? alike->second : exact;
  }

  std::optional<size_t> find(const std::string &name) const {
    Columns found = findAll(name);
    if (found.size() > 1)
      fail(table.origin(), ": line ", table.header()->line, ": columns ", found[0] + 1, " and ",
           found[1] + 1, " are both named ", quote(name));
    return found.empty() ? std::nullopt : std::optional(found.front());
  }

  /// Null if there are none, or if they were for an input of another size.
  const Names *settledNames(const Input &input) const {
    auto settled = request.settledColumns.find(input.name);
    if (settled == request.settledColumns.end() || std::ssize(settled->second) != input.elements())
      return nullptr;
    return &settled->second;
  }

  /// None, unless each name stands for just one column.
  Columns settledColumns(const Names &names) const {
    Columns columns;
    for (const std::string &name : names) {
      Columns found = findAll(name);
      if (found.size() != 1)
        return {};
      columns.push_back(found.front());
    }
    return columns;
  }

  Columns listedColumns(size_t i, const Names &names) const {
    Columns columns;
    for (const std::string &name : names) {
      if (std::optional<size_t> column = find(name))
        columns.push_back(*column);
      else if (isWanted(i) && (request.onlyInput || !request.suppliedElsewhere[i]))
        fail(table.origin(), ": line ", table.header()->line, ": no column is named ", quote(name),
             "; the header has ", quoteAll(namesOf(table.columns())));
    }
    return columns;
  }

  Columns namedColumns(size_t i) const {
    const Input &input = inputs[i];
    if (auto listed = request.options.columns.find(input.name);
        listed != request.options.columns.end())
      return listedColumns(i, listed->second);
    if (const Names *names = settledNames(input))
      if (Columns columns = settledColumns(*names); !columns.empty())
        return columns;
    // One column cannot be the whole of a wider input, such as x among x, y and z.
    std::optional<size_t> column = input.elements() == 1 ? find(input.name) : std::nullopt;
    return column ? Columns{*column} : Columns();
  }

  Columns leftovers(const Input &input) const {
    Columns columns(unclaimed.begin(), unclaimed.end());
    if (!table.header()) {
      if (request.options.columns.contains(input.name))
        fail(table.origin(), ": has no header, so --columns cannot name its columns");
      return columns;
    }
    // The row numbers that pandas and R write first, without a name.
    if (!columns.empty() && table.header()->cell(columns.front()).empty())
      columns.erase(columns.begin());

    if (const Names *settled = settledNames(input);
        settled && !std::ranges::equal(namesOf(columns), *settled, isSameName))
      fail(table.origin(), ": line ", table.header()->line, ": input ", quote(input.name),
           " has had the columns ", quoteAll(*settled), ", and those left for it here are ",
           quoteAll(namesOf(columns)), "; rename them, or choose them with --columns ", input.name,
           "=a,b,c");
    return columns;
  }

  void settle(const Input &input, const Names &names) {
    const Names *settled = settledNames(input);
    if (settled && std::ranges::equal(names, *settled, isSameName))
      return;
    if (settled && request.options.columns.contains(input.name))
      warn(table.origin(), ": input ", quote(input.name), " has had the columns ",
           quoteAll(*settled), ", and --columns gives it ", quoteAll(names));
    request.settledColumns[input.name] = names;
  }

  [[noreturn]] void failSeveralRemain(const std::vector<size_t> &remaining) const {
    std::vector<std::string> names;
    names.reserve(remaining.size());
    for (size_t i : remaining)
      names.push_back(inputs[i].name);
    if (!table.header())
      fail(table.origin(), ": has no header, so it can fill only one of the inputs ",
           quoteAll(names), "; add a header, or give the file as NAME=", table.origin());
    fail(table.origin(), ": line ", table.header()->line, ": the inputs ", quoteAll(names),
         " have no column of their name, and only one can take the rest; choose among ",
         quoteAll(namesOf({unclaimed.begin(), unclaimed.end()})), " with --columns NAME=a,b,c");
  }

  const Table &table;
  const TableRequest &request;
  std::span<const Input> inputs;
  std::map<std::string, Columns> byLowerCaseName;
  std::set<size_t> unclaimed{table.columns().begin(), table.columns().end()};
  std::map<size_t, Columns> assigned;
};

} // namespace

std::map<size_t, Array> readTable(const std::string &origin, const Bytes &contents,
                                  const TableRequest &request) {
  HeaderClues clues;
  for (const Input &input : request.inputs)
    clues.names.push_back(input.name);
  for (const auto &[input, columns] : request.options.columns)
    clues.names.insert(clues.names.end(), columns.begin(), columns.end());
  for (const auto &[input, columns] : request.settledColumns)
    if (!columns.empty())
      clues.earlierColumns.push_back(columns);
  Table table(origin, contents, request.options, clues);

  std::map<size_t, Columns> assigned = Assigner(table, request).assign();
  std::vector<Table::Selection> selections;
  selections.reserve(assigned.size());
  for (const auto &[input, columns] : assigned)
    selections.push_back({&request.inputs[input], columns});
  std::vector<Array> arrays = table.read(selections);

  std::map<size_t, Array> byInput;
  for (auto array = arrays.begin(); const auto &[input, columns] : assigned)
    byInput[input] = *array++;
  return byInput;
}

} // namespace tinyc::run
