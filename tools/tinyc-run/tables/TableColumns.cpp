#include "tools/tinyc-run/tables/TableColumns.h"

#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/tables/Words.h"

#include <algorithm>
#include <set>

namespace tinyc::run {
namespace {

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
               (remaining.size() > 1 || std::ssize(unclaimed) != countColumns(inputs[i]));
      });
    if (remaining.size() > 1)
      failSeveralRemain(remaining);
    if (!remaining.empty())
      assigned[remaining.front()] = leftovers(inputs[remaining.front()]);
    if (assigned.empty())
      fail(table.origin(), ": no input takes any of its columns");

    if (table.header())
      for (const auto &[i, columns] : assigned)
        settle(inputs[i], namesOf(columns));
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

  int64_t countColumns(const Input &input) const {
    auto rules = request.settled.rules.find(input.name);
    return rules != request.settled.rules.end() ? std::ssize(rules->second) : input.elements();
  }

  /// Null if there are none.
  const Names *settledNames(const Input &input) const {
    auto settled = request.settled.columns.find(input.name);
    return settled != request.settled.columns.end() ? &settled->second : nullptr;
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
             "; the header has ", quoteAll(namesOf(table.columns())), table.encodingHint());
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
    // One column of numbers cannot be the whole of a wider input, such as x among x, y and z.
    auto isOneHot = [&](size_t column) {
      return input.type == Scalar::F32 && !settledNames(input) &&
             (table.mayHoldWords(column) || isNamedAsCategories("", input, request.options));
    };
    bool mayFill = input.elements() == 1 || std::ranges::any_of(findAll(input.name), isOneHot);
    std::optional<size_t> column = mayFill ? find(input.name) : std::nullopt;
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
           quoteAll(namesOf(columns)), table.encodingHint(),
           "; rename them, or choose them with --columns ", input.name, "=a,b,c");
    return columns;
  }

  void settle(const Input &input, const Names &names) {
    const Names *settled = settledNames(input);
    if (settled && std::ranges::equal(names, *settled, isSameName))
      return;
    if (settled && request.options.columns.contains(input.name))
      warn(table.origin(), ": input ", quote(input.name), " has had the columns ",
           quoteAll(*settled), ", and --columns gives it ", quoteAll(names));
    // What was settled about their cells belongs to the weights, unless those are trained anew.
    if (settled && request.isTraining)
      request.settled.forgetCells(input.name);
    request.settled.columns[input.name] = names;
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
         quoteAll(namesOf({unclaimed.begin(), unclaimed.end()})), " with --columns NAME=a,b,c",
         table.encodingHint());
  }

  const Table &table;
  const TableRequest &request;
  std::span<const Input> inputs;
  std::map<std::string, Columns> byLowerCaseName;
  std::set<size_t> unclaimed{table.columns().begin(), table.columns().end()};
  std::map<size_t, Columns> assigned;
};

} // namespace

std::map<size_t, Columns> assignColumns(const Table &table, const TableRequest &request) {
  return Assigner(table, request).assign();
}

} // namespace tinyc::run
