#include "tools/tinyc-run/tables/TableOptions.h"

namespace tinyc::run {

void TableOptions::declare(OptionGroup &group) {
  group.list("--columns", "NAME=a,b,c", "The columns of a table that an input takes",
             [this](const std::string &text) {
               size_t equals = text.find('=');
               if (equals == std::string::npos || equals == 0 || equals + 1 == text.size())
                 failUsage("--columns takes NAME=a,b,c, not ", quote(text));
               for (std::string_view column : split(std::string_view(text).substr(equals + 1), ','))
                 columns[text.substr(0, equals)].emplace_back(trim(column));
             });
  group.value("--delimiter", "CHARACTER|tab", "What separates a table's cells (default: detected)",
              [this](const std::string &text) {
                bool isTab = text == "tab" || text == "\\t";
                if (!isTab && (text.size() != 1 || text == "\""))
                  failUsage("--delimiter takes one character or tab, not ", quote(text));
                delimiter = isTab ? '\t' : text.front();
              });
  group.value("--decimal", "point|comma", "A table's decimal mark (default: detected)",
              [this](const std::string &text) {
                if (text != "point" && text != "comma")
                  failUsage("--decimal takes point or comma, not ", quote(text));
                decimalMark = text == "point" ? '.' : ',';
              });
}

void TableConventions::write(Json &object) const {
  for (const auto &[input, names] : columns)
    object["columns"][input] = namesToJson(names);
}

TableConventions TableConventions::read(const Json &object) {
  TableConventions conventions;
  const Json columns = object.value("columns", Json::object());
  for (const auto &[input, names] : columns.get_ref<const Json::object_t &>())
    conventions.columns[input] = namesFrom(names);
  return conventions;
}

} // namespace tinyc::run
