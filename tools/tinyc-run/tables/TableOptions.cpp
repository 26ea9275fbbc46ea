#include "tools/tinyc-run/tables/TableOptions.h"

#include "tools/tinyc-run/tables/Encoding.h"

#include <algorithm>

namespace tinyc::run {
namespace {

/// In the order of `Missing`.
constexpr std::array<std::string_view, 3> missingNames = {"refuse", "drop", "fill"};

std::optional<Missing> parseMissing(std::string_view name) {
  const auto *found = std::ranges::find(missingNames, name);
  if (found == missingNames.end())
    return std::nullopt;
  return static_cast<Missing>(found - missingNames.begin());
}

void appendItems(std::string_view list, std::vector<std::string> &into) {
  for (std::string_view item : split(list, ','))
    into.emplace_back(trim(item));
}

void declareFormat(OptionGroup &group, TableSettings &into) {
  group.value("--encoding", "NAME", "A table's encoding, such as windows-1252 (default UTF-8)",
              [&into](const std::string &text) {
                if (text.empty() || !isKnownEncoding(text))
                  failUsage("--encoding takes a name that `iconv --list` shows, such as "
                            "windows-1252, not ",
                            quote(text));
                into.encoding = text;
              });
  group.value("--delimiter", "CHARACTER|tab", "What separates a table's cells (default: detected)",
              [&into](const std::string &text) {
                bool isTab = text == "tab" || text == "\\t";
                if (!isTab && (text.size() != 1 || text == "\""))
                  failUsage("--delimiter takes one character or tab, not ", quote(text));
                into.delimiter = isTab ? '\t' : text.front();
              });
  group.value("--decimal", "point|comma", "A table's decimal mark (default: detected)",
              [&into](const std::string &text) {
                if (text != "point" && text != "comma")
                  failUsage("--decimal takes point or comma, not ", quote(text));
                into.decimalMark = text == "point" ? '.' : ',';
              });
  group.value("--header", "yes|no", "Whether a first line that could be a row is the header",
              [&into](const std::string &text) {
                if (text != "yes" && text != "no")
                  failUsage("--header takes yes or no, not ", quote(text));
                into.hasHeader = text == "yes";
              });
}

} // namespace

void TableOptions::declare(OptionGroup &group) {
  group.list("--columns", "NAME=a,b,c", "The columns of a table that an input takes",
             [this](const std::string &text) {
               size_t equals = text.find('=');
               if (equals == std::string::npos || equals == 0 || equals + 1 == text.size())
                 failUsage("--columns takes NAME=a,b,c, not ", quote(text));
               appendItems(text.substr(equals + 1), columns[text.substr(0, equals)]);
             });
  group.list("--categories", "a,b,c", "Columns whose cells are words, even those that are numbers",
             [this](const std::string &text) {
               checkGiven("--categories", text);
               appendItems(text, categories);
             });
  group.value("--missing", "drop|fill|refuse", "For rows with missing cells (default refuse)",
              [this](const std::string &text) {
                settings.missing = parseMissing(text);
                if (!settings.missing)
                  failUsage("--missing takes drop, fill or refuse, not ", quote(text));
              });
  group.value(
      "--missing-marks", "a,b,c", "What marks a missing cell, in place of NA and the like",
      [this](const std::string &text) { appendItems(text, settings.missingMarks.emplace()); });
  group.flag("--standardize", standardize,
             "Scale each column of features to mean 0 and deviation 1 over the training rows");
  group.flag("--no-standardize", noStandardize, "Do not, though the weights record it");
  declareFormat(group, settings);
}

void TableSettings::overrideWith(const TableSettings &given) {
  auto take = [&](auto field) {
    if (given.*field != TableSettings().*field)
      this->*field = given.*field;
  };
  take(&TableSettings::encoding);
  take(&TableSettings::delimiter);
  take(&TableSettings::decimalMark);
  take(&TableSettings::hasHeader);
  take(&TableSettings::missing);
  take(&TableSettings::missingMarks);
}

void TableSettings::write(Json &object) const {
  if (!encoding.empty())
    object["encoding"] = encoding;
  if (delimiter)
    object["delimiter"] = std::string(1, delimiter);
  if (decimalMark)
    object["decimal"] = std::string(1, decimalMark);
  if (hasHeader)
    object["header"] = *hasHeader;
  if (missing)
    object["missing"] = missingNames[static_cast<size_t>(*missing)];
  if (missingMarks)
    object["missing_marks"] = namesToJson(*missingMarks);
}

TableSettings TableSettings::read(const Json &object) {
  TableSettings settings;
  settings.encoding = object.value("encoding", "");
  settings.delimiter = object.value("delimiter", "")[0];
  settings.decimalMark = object.value("decimal", "")[0];
  checkJson(!settings.decimalMark || settings.decimalMark == '.' || settings.decimalMark == ',');
  if (object.contains("header"))
    settings.hasHeader = object["header"].get<bool>();
  if (object.contains("missing")) {
    settings.missing = parseMissing(object["missing"].get<std::string>());
    checkJson(settings.missing.has_value());
  }
  if (object.contains("missing_marks"))
    settings.missingMarks = namesFrom(object["missing_marks"]);
  return settings;
}

} // namespace tinyc::run
