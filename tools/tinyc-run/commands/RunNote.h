#pragma once

#include "tinyc/Session.h"
#include "tools/tinyc-run/Options.h"
#include "tools/tinyc-run/monitor/Record.h"

#include <optional>

namespace tinyc::run {

/// What the runner needs, beyond the library's state, to carry on as if it had never stopped. A
/// checkpoint holds it as its note, and a weights file only the conventions.
struct RunNote {
  /// The training data's; 0 if unknown.
  int64_t rows = 0;
  /// Of the rows that the run trained and evaluated on, if known.
  std::optional<uint32_t> fingerprint, evaluationFingerprint;
  /// The processes that trained together; 0 if unknown.
  int64_t ranks = 0;
  Conventions conventions;
  /// The run stopped between a step and the evaluation after it.
  bool evaluationDue = false;
  std::optional<Record> lastEvaluation;

  /// The best evaluation by the `--save-best` text `goal`, and the file that has its weights.
  std::optional<Record> best;
  std::string goal, bestPath;

  std::string forCheckpoint() const;
  std::string forWeights() const;
  /// Another host's note gives the defaults.
  static RunNote parse(const std::string &origin, const std::string &text);
};

/// Null unless the library holds weights.
const char *embeddedNoteOf(const tinyc_info &info);

/// Gives the session the state of `--resume`, or else the weights of `--load`.
RunNote restore(Session &session, const Options &options);

} // namespace tinyc::run
