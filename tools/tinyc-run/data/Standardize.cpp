#include "tools/tinyc-run/data/Standardize.h"

#include "tools/tinyc-run/support/Error.h"

#include <algorithm>
#include <cmath>

namespace tinyc::run {
namespace {

/// Welford's running mean and variance, which lose no digits to a large mean.
struct Moments {
  void add(double value) {
    double step = value - mean;
    mean += step / ++count;
    squares += step * (value - mean);
  }

  /// 1 for a column that is constant, up to rounding.
  double deviation() const {
    double deviation = std::sqrt(squares / count);
    return std::isfinite(deviation) && deviation > 1e-13 * std::abs(mean) ? deviation : 1;
  }

  double count = 0, mean = 0, squares = 0;
};

Scaling measure(const Column &column, const Dataset &training) {
  std::vector<Moments> moments(column.input.elements());
  for (int64_t row = 0; row < training.rows; ++row) {
    std::vector<double> values = column.readUnscaled(training.sourceRow(row));
    for (size_t i = 0; i < values.size(); ++i)
      if (std::isfinite(values[i]))
        moments[i].add(values[i]);
  }
  Scaling scaling;
  std::ranges::transform(moments, std::back_inserter(scaling.means), &Moments::mean);
  std::ranges::transform(moments, std::back_inserter(scaling.deviations), &Moments::deviation);
  return scaling;
}

void exemptWords(Scaling &scaling, const ColumnRules &rules, const Input &input) {
  int64_t element = 0;
  for (const ColumnRule &rule : rules) {
    if (rule.isOneHot(input)) {
      std::fill_n(scaling.means.begin() + element, rule.width(input), 0);
      std::fill_n(scaling.deviations.begin() + element, rule.width(input), 1);
    }
    element += rule.width(input);
  }
}

bool holdsRealFeatures(const Column &column) {
  return column.input.isFeature && column.input.type == Scalar::F32 && !column.parts.empty() &&
         !column.isStreamed();
}

} // namespace

void settleScalings(const Dataset &training, TableConventions &settled) {
  for (const Column &column : training.columns) {
    const Input &input = column.input;
    auto rules = settled.rules.find(input.name);
    bool isFromTable = rules != settled.rules.end();
    if (!holdsRealFeatures(column) || settled.scalings.contains(input.name) ||
        (!isFromTable && withoutUnitAxes(input.shape).size() > 1))
      continue;
    Scaling &scaling = settled.scalings[input.name] = measure(column, training);
    if (isFromTable)
      exemptWords(scaling, rules->second, input);
  }
  if (!settled.scalings.empty())
    return;
  if (std::ranges::none_of(training.columns, [](auto &column) { return column.input.isFeature; }))
    fail("--standardize: ", featuresAreUnknown);
  fail("--standardize: prediction reads no f32 input that comes from a table or has flat rows; "
       "scale other inputs in the model");
}

void applyScalings(Dataset &dataset, const TableConventions &settled) {
  for (Column &column : dataset.columns) {
    auto scaling = settled.scalings.find(column.input.name);
    if (scaling == settled.scalings.end() || column.parts.empty())
      continue;
    if (!holdsRealFeatures(column) || std::ssize(scaling->second.means) != column.input.elements())
      fail(column.origin(), ": the weights record a standardisation of input ",
           quote(column.input.name), " that these rows cannot have; give --no-standardize");
    column.scaling = scaling->second;
  }
}

} // namespace tinyc::run
