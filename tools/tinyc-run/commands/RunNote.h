#pragma once

#include "tools/tinyc-run/data/Sources.h"
#include "tools/tinyc-run/monitor/Monitor.h"

#include <optional>

namespace tinyc::run {

/// What the runner needs, beyond the library's state, to carry on as if it had never stopped. A
/// checkpoint holds it as its note.
struct RunNote {
  /// The training data's; 0 if unknown.
  int64_t rows = 0;
  Conventions conventions;
  /// The run stopped between a step and the evaluation after it.
  bool evaluationDue = false;
  std::optional<Record> lastEvaluation;

  /// The best evaluation by the `--save-best` text `goal`, and the file that has its weights.
  std::optional<Record> best;
  std::string goal, bestPath;

  std::string serialize() const;
  /// Another host's note gives the defaults.
  static RunNote parse(const std::string &origin, const std::string &text);
};

} // namespace tinyc::run
