#pragma once

#include "tinyc/runtime.h"
#include "tools/tinyc-run/support/Json.h"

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
  int64_t peakMemoryBytes = 0;

  double rowsPerSecond() const { return milliseconds > 0 ? rows * 1e3 / milliseconds : 0; }
  /// A metric, or "loss". NaN if there is none of that name.
  double valueOf(std::string_view name) const;
  /// Fails unless it is finite. The library sees to that only in training.
  void checkLoss() const;
  /// `loss 0.25  accuracy 0.93`
  std::string summary() const;

  /// As the log has it.
  Json toJson() const;
  /// The step, loss and metrics of an evaluation that `toJson` wrote.
  static Record evaluationFrom(const Json &json);
};

} // namespace tinyc::run
