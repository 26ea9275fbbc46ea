#pragma once

#include "runtime/Device.h"

namespace tinyc::runtime {

/// A record, with the sums that it is made from. Failed work never reaches the record.
class Report {
public:
  /// `reporter` is the function that gives the loss and the metrics, if the model has it. What
  /// was tallied for an earlier one still counts.
  [[nodiscard]] bool allocate(tinyc_event event, const tinyc_info &info,
                              const abi::Function *reporter);
  void begin(const Ranks &ranks);
  /// Goes on tallying after `publish`.
  void reopen() { published = false; }
  bool isPublished() const { return published; }
  int64_t rows() const { return static_cast<int64_t>(settledRows + talliedRows); }
  /// Adds the results of a call on `rows` rows, which are means over so many `ranks`.
  void tally(const char *results, int64_t rows, int64_t ranks);
  /// Adds what the other ranks have tallied.
  tinyc_status pool(Ranks &ranks, Error &error);
  /// Works out the loss and the metrics.
  const tinyc_record *publish(const Ranks &ranks, int64_t step, int64_t rows);

  tinyc_record record{};
  Buffer<double> rates;
  double pullMilliseconds = 0;

private:
  /// The mean of reported value `number`, of which the loss is the first, over all rows.
  double meanOf(int64_t number) const;
  void applyFormula();

  const abi::Function *function = nullptr;
  /// One for each term of the function's formula.
  Buffer<double> sums, values;
  /// The loss and the metrics of the rows that other formulas were applied to.
  Buffer<double> settled;
  Buffer<double> metrics;
  double talliedRows = 0, settledRows = 0;
  bool published = false;
  int64_t start = 0;
  double earlierCollectiveMilliseconds = 0;
};

} // namespace tinyc::runtime
