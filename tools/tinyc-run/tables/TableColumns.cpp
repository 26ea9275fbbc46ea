#include "tools/tinyc-run/tables/TableColumns.h"

#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/tables/Table.h"

#include <algorithm>

namespace tinyc::run {
namespace {

using Columns = std::vector<size_t>;

class Assigner {
public:
  Assigner(const Table &table, const TableRequest &request)
      : table(table), request(request), inputs(request.inputs) {}

  /// By the index of their input.
  std::map<size_t, Columns> assign() {
    std::vector<size_t> remaining;
    for (size_t i = 0; i < inputs.size(); ++i) {
      // An input that is not read still keeps its columns from the others.
      Columns columns = table.header() ? namedColumns(i) : Columns();
      for (size_t column : columns)
        std::erase(unclaimed, column);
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

    for (const auto &[i, columns] : assigned)
      if (std::ssize(columns) != inputs[i].elements())
        fail(table.origin(), ": line ", table.definingLine(), ": input ", quote(inputs[i].name),
             " has rows of shape ", formatShape(inputs[i].shape), " and would get ",
             counted(std::ssize(columns), "column"),
             table.header() ? concat(" (", quoteAll(namesOf(columns)),
                                     "); choose them with --columns ", inputs[i].name, "=a,b,c")
                            : ", as only so many cells of the first row are filled");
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
  std::optional<size_t> find(const std::string &name) const {
    for (bool exact : {true, false}) {
      Columns found = table.columns();
      std::erase_if(found, [&](size_t column) {
        std::string_view cell = table.header()->cell(column);
        return exact ? cell != name : lowerCase(cell) != lowerCase(name);
      });
      if (found.size() > 1)
        fail(table.origin(), ": line ", table.header()->line, ": columns ", found[0] + 1, " and ",
             found[1] + 1, " are both named ", quote(name));
      if (!found.empty())
        return found.front();
    }
    return std::nullopt;
  }

  Columns namedColumns(size_t i) const {
    auto listed = request.options.columns.find(inputs[i].name);
    if (listed == request.options.columns.end()) {
      // One column cannot be the whole of a wider input, such as x among x, y and z.
      std::optional<size_t> column =
          inputs[i].elements() == 1 ? find(inputs[i].name) : std::nullopt;
      return column ? Columns{*column} : Columns();
    }
    Columns columns;
    for (const std::string &name : listed->second) {
      if (std::optional<size_t> column = find(name))
        columns.push_back(*column);
      else if (isWanted(i) && (request.onlyInput || !request.suppliedElsewhere[i]))
        fail(table.origin(), ": line ", table.header()->line, ": no column is named ", quote(name),
             "; the header has ", quoteAll(namesOf(table.columns())));
    }
    return columns;
  }

  Columns leftovers(const Input &input) {
    if (!table.header()) {
      if (request.options.columns.contains(input.name))
        fail(table.origin(), ": has no header, so --columns cannot name its columns");
      return unclaimed;
    }
    // The row numbers that pandas and R write first, without a name.
    if (!unclaimed.empty() && table.header()->cell(unclaimed.front()).empty())
      unclaimed.erase(unclaimed.begin());

    std::vector<std::string> names = namesOf(unclaimed);
    for (std::string &name : names)
      name = lowerCase(name);
    const std::vector<std::string> &earlier =
        request.leftoverColumns.try_emplace(input.name, names).first->second;
    if (names == earlier || names.size() != earlier.size())
      return unclaimed;
    if (!std::ranges::is_permutation(names, earlier)) {
      warn(table.origin(), ": input ", quote(input.name), " takes the columns ", quoteAll(names),
           " here, and ", quoteAll(earlier), " in the run's first table");
      return unclaimed;
    }
    Columns reordered;
    for (const std::string &name : earlier)
      reordered.push_back(*find(name));
    return reordered;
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
         quoteAll(namesOf(unclaimed)), " with --columns NAME=a,b,c");
  }

  const Table &table;
  const TableRequest &request;
  std::span<const Input> inputs;
  Columns unclaimed = table.columns();
  std::map<size_t, Columns> assigned;
};

} // namespace

std::map<size_t, Array> readTable(const std::string &origin, const Bytes &contents,
                                  const TableRequest &request) {
  std::vector<std::string> knownNames;
  for (const Input &input : request.inputs)
    knownNames.push_back(input.name);
  for (const auto &[input, columns] : request.options.columns)
    knownNames.insert(knownNames.end(), columns.begin(), columns.end());
  Table table(origin, contents, request.options, knownNames);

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
