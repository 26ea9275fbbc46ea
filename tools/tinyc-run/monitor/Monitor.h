#pragma once

#include "tools/tinyc-run/monitor/Record.h"

#include <memory>

namespace tinyc::run {

/// Where a run picks up.
struct Start {
  bool isResumed = false;
  int64_t step = 0;
  /// Whether the evaluation after that step is still to be made.
  bool evaluationDue = false;
};

/// Shows or stores a run's records. It changes no file before the first record, so that a run that
/// fails at once leaves the last one's files in place.
class Monitor {
public:
  virtual ~Monitor() = default;
  virtual void write(const Record &record) = 0;
  /// Puts what was written on the disk, so that no checkpoint is ahead of it.
  virtual void sync() {}
};

/// JSON Lines. A resumed run continues the file, in place of any records made after its checkpoint.
std::unique_ptr<Monitor> makeLog(const std::string &path, const Start &start);

/// A new TensorBoard event file in `folder`.
std::unique_ptr<Monitor> makeEventFile(const std::string &folder, const Start &start);

/// On standard output: a bar on a terminal, and plain lines elsewhere. It reads the run's length
/// from `progress` as it goes.
std::unique_ptr<Monitor> makeProgress(const tinyc_progress &progress, int64_t stopAfter);

} // namespace tinyc::run
