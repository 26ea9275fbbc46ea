#pragma once

#include "tinyc/runtime.h"
#include "tools/tinyc-run/support/Json.h"

#include <memory>

namespace tinyc::run {

/// A step or an evaluation.
struct Record {
  Record() = default;
  Record(const tinyc_record &record, const tinyc_info &info);

  bool isEvaluation = false;
  int64_t step = 0, rows = 0;
  double loss = 0;
  std::vector<std::pair<std::string, double>> metrics;
  std::vector<double> rates;
  /// All of it, and the parts spent waiting for data and for other ranks.
  double milliseconds = 0, dataMilliseconds = 0, allReduceMilliseconds = 0;
  double gflops = 0;
  int64_t memoryBytes = 0;

  double rowsPerSecond() const { return milliseconds > 0 ? rows * 1e3 / milliseconds : 0; }
  /// A metric, or "loss". NaN if there is none of that name.
  double valueOf(std::string_view name) const;
  /// `loss 0.25  accuracy 0.93`
  std::string summary() const;

  /// As the log has it.
  Json toJson() const;
  /// The step, loss and metrics of an evaluation that `toJson` wrote.
  static Record evaluationFrom(const Json &json);
};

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
