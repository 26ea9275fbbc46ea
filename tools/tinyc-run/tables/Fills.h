#pragma once

#include "tools/tinyc-run/tables/Cells.h"

#include <unordered_map>

namespace tinyc::run {

/// Finds what stands in for an input's missing cells: the mean of a column of real numbers, and
/// the most common word or whole number of any other.
class FillFinder {
public:
  FillFinder(const Input &input, ColumnRules &rules);

  void add(const Cells &cells, int64_t row);
  /// Gives the rules their fills.
  void finish();

private:
  struct Tally {
    double sum = 0;
    int64_t terms = 0;
    std::unordered_map<int64_t, int64_t> counts;
  };

  const Input &input;
  ColumnRules &rules;
  std::vector<Tally> tallies;
  /// The row at hand, in the widest type of its kind.
  const Input wide;
  std::vector<double> reals;
  std::vector<int64_t> integers;
};

} // namespace tinyc::run
