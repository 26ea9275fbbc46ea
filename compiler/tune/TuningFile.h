// The file of tuned schedules, which docs/tuning.md describes.

#pragma once

#include "compiler/Passes.h"

namespace tinyc::compiler::tune {

/// A schedule as the file and the report show it: what stands between the attribute's brackets.
/// A GPU's is four numbers: its tile's height, width and depth, and its stages.
std::string textOf(Attribute schedule);

struct TuningEntry {
  std::string arch;
  /// `keyOf` the nest.
  std::string nest;
  /// Well formed, but not yet checked against any nest.
  Attribute schedule;
  /// For people: a node that the nest computes.
  std::string node;
};

class TuningFile {
public:
  TuningFile(StringRef path, MLIRContext *context) : path(path), context(context) {}

  /// Takes a nest's key and a schedule. Gives nothing if the model has no such nest, and otherwise
  /// why the schedule does not fit it, which is empty if it was taken.
  using Offer = function_ref<std::optional<std::string>(const std::string &, Attribute)>;

  /// Offers each entry for `arch`. Before a search, the file may be new, and must be writable.
  LogicalResult load(StringRef arch, bool willSearch, Offer offer) const;

  /// With `mayBeNew`, a file that is missing or empty has no entries.
  FailureOr<std::vector<TuningEntry>> read(bool mayBeNew) const;

  /// Adds or replaces entries in the file as it is now, which another build may have added to.
  LogicalResult update(ArrayRef<TuningEntry> changes) const;

private:
  /// An error about the entry at that index of what `read` gave.
  InFlightDiagnostic errorAt(size_t index) const;
  Location location() const;

  std::string path;
  MLIRContext *context;
};

} // namespace tinyc::compiler::tune
