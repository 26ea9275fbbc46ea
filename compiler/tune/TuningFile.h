// The file of tuned schedules, which docs/tuning.md describes.

#pragma once

#include "compiler/Passes.h"

namespace tinyc::compiler::tune {

/// A schedule as the file and the report show it: what stands between the attribute's brackets.
std::string textOf(kernel::ScheduleAttr schedule);

struct TuningEntry {
  std::string arch;
  /// `keyOf` the nest.
  std::string nest;
  /// Well formed, but not yet checked against any nest.
  kernel::ScheduleAttr schedule;
  /// For people: a node that the nest computes.
  std::string node;
};

class TuningFile {
public:
  TuningFile(StringRef path, MLIRContext *context) : path(path), context(context) {}

  /// With `mayBeNew`, a file that is missing or empty has no entries.
  FailureOr<std::vector<TuningEntry>> read(bool mayBeNew) const;

  /// Adds or replaces entries in the file as it is now, which another build may have added to.
  LogicalResult update(ArrayRef<TuningEntry> changes) const;

  /// An error about the entry at that index of what `read` gave.
  InFlightDiagnostic errorAt(size_t index) const;
  Location location() const;

private:
  std::string path;
  MLIRContext *context;
};

} // namespace tinyc::compiler::tune
