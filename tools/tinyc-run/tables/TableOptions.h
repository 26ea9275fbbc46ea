#pragma once

#include "tools/tinyc-run/support/Json.h"
#include "tools/tinyc-run/support/OptionGroup.h"

#include <map>

namespace tinyc::run {

/// What the command line says about tables.
struct TableOptions {
  void declare(OptionGroup &group);

  /// By input.
  std::map<std::string, std::vector<std::string>> columns;
  /// 0 to detect them.
  char delimiter = 0, decimalMark = 0;
};

/// What the first tables that a model was trained on settled, and later ones must follow.
struct TableConventions {
  /// Adds what is settled to an object that the pictures' conventions share.
  void write(Json &object) const;
  static TableConventions read(const Json &object);

  /// By input: the names of the columns that it takes, in order.
  std::map<std::string, std::vector<std::string>> columns;
};

} // namespace tinyc::run
