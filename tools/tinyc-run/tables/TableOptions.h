#pragma once

#include "tools/tinyc-run/support/Json.h"
#include "tools/tinyc-run/support/OptionGroup.h"

#include <map>
#include <optional>

namespace tinyc::run {

/// What becomes of a row with a missing cell.
enum class Missing : uint8_t { Refuse, Drop, Fill };

/// The options that concern a whole table. One that was not given is empty, or 0.
struct TableSettings {
  void overrideWith(const TableSettings &given);
  void write(Json &object) const;
  static TableSettings read(const Json &object);

  std::string encoding;
  char delimiter = 0, decimalMark = 0;
  /// For a first line that may be either a header or a row.
  std::optional<bool> hasHeader;
  std::optional<Missing> missing;
  std::optional<std::vector<std::string>> missingMarks;
};

/// What the command line says about tables.
struct TableOptions {
  void declare(OptionGroup &group);
  bool standardizes(bool isRecorded) const { return !noStandardize && (standardize || isRecorded); }

  TableSettings settings;
  /// By input.
  std::map<std::string, std::vector<std::string>> columns;
  /// The columns, or inputs, whose cells are words even where they look like numbers.
  std::vector<std::string> categories;
  bool standardize = false, noStandardize = false;
};

} // namespace tinyc::run
