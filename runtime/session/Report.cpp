#include "runtime/session/Report.h"

#include "runtime/support/Clock.h"

#include <algorithm>
#include <math.h>

namespace tinyc::runtime {

/// `own` is what has been tallied for the term.
static double valueOf(const abi::Term &term, double own, double rows, const double *values) {
  const double a = values[term.operands[0]], b = values[term.operands[1]];
  // clang-format off
  switch (term.kind) {
  case abi::Term::Total:   return own;
  case abi::Term::Average: return own / rows;
  case abi::Term::Number:  return term.number;
  case abi::Term::Neg:     return -a;
  case abi::Term::Abs:     return fabs(a);
  case abi::Term::Sqrt:    return sqrt(a);
  case abi::Term::Exp:     return exp(a);
  case abi::Term::Log:     return log(a);
  case abi::Term::Add:     return a + b;
  case abi::Term::Sub:     return a - b;
  case abi::Term::Mul:     return a * b;
  case abi::Term::Div:     return a / b;
  case abi::Term::Pow:     return pow(a, b);
  case abi::Term::Max:     return a > b || isnan(a) ? a : b;
  case abi::Term::Min:     return a < b || isnan(a) ? a : b;
  case abi::Term::Eq:      return a == b;
  case abi::Term::Ne:      return a != b;
  case abi::Term::Lt:      return a < b;
  case abi::Term::Le:      return a <= b;
  case abi::Term::Gt:      return a > b;
  case abi::Term::Ge:      return a >= b;
  case abi::Term::Select:  return a != 0 ? b : values[term.operands[2]];
  }
  // clang-format on
  __builtin_unreachable();
}

/// Whether the sums of one are sums of the other too.
static bool haveOneFormula(const abi::Function &a, const abi::Function &b) {
  return std::ranges::equal(a.reported, b.reported) &&
         std::ranges::equal(a.formula, b.formula, [](const abi::Term &x, const abi::Term &y) {
           return x.kind == y.kind && x.number == y.number &&
                  std::ranges::equal(x.operands, y.operands);
         });
}

bool Report::allocate(tinyc_event event, const tinyc_info &info, const abi::Function *reporter) {
  if (!reporter || info.metric_count != metrics.size()) {
    published = false;
    talliedRows = settledRows = 0;
  } else if (talliedRows > 0 && !haveOneFormula(*function, *reporter)) {
    applyFormula();
    for (int64_t i = 0; i < settled.size(); ++i)
      settled[i] = meanOf(i);
    settledRows += std::exchange(talliedRows, 0);
    sums.fill(0);
  }
  function = reporter;
  const int64_t terms = function ? function->formula.count : 0;
  if (!metrics.resize(info.metric_count) || !settled.resize(1 + info.metric_count) ||
      !sums.resize(terms) || !values.resize(terms) ||
      !rates.resize(event == TINYC_EVENT_TRAIN ? info.optimizer_groups : 0))
    return false;
  record.size = sizeof record;
  record.event = event;
  record.metrics = metrics.data();
  record.rates = rates.data();
  return true;
}

void Report::begin(const Ranks &ranks) {
  talliedRows = settledRows = pullMilliseconds = 0;
  published = false;
  sums.fill(0);
  start = nanoseconds();
  earlierCollectiveMilliseconds = ranks.milliseconds();
}

void Report::tally(const char *results, int64_t rows, int64_t ranks) {
  talliedRows += static_cast<double>(rows);
  for (int64_t i = 0; i < sums.size(); ++i) {
    const abi::Term &term = function->formula[i];
    if (term.kind == abi::Term::Total || term.kind == abi::Term::Average)
      sums[i] += static_cast<double>(term.kind == abi::Term::Total ? ranks : rows) *
                 scalarAt(results, term.offset);
  }
}

tinyc_status Report::pool(Ranks &ranks, Error &error) {
  TINYC_TRY(ranks.sum(&talliedRows, 1, error));
  return ranks.sum(sums.data(), sums.size(), error);
}

void Report::applyFormula() {
  for (int64_t i = 0; i < values.size(); ++i)
    values[i] = valueOf(function->formula[i], sums[i], talliedRows, values.data());
}

double Report::meanOf(int64_t number) const {
  const double own = values[function->reported[number]];
  return settledRows == 0
             ? own
             : (settled[number] * settledRows + own * talliedRows) / (settledRows + talliedRows);
}

const tinyc_record *Report::publish(const Ranks &ranks, int64_t step, int64_t rows) {
  applyFormula();
  published = true;
  record.evaluation_follows = 0;
  record.step = step;
  record.rows = rows;
  record.loss = meanOf(0);
  for (int64_t i = 0; i < metrics.size(); ++i)
    metrics[i] = meanOf(1 + i);
  record.milliseconds = millisecondsSince(start);
  record.pull_milliseconds = pullMilliseconds;
  record.collective_milliseconds = ranks.milliseconds() - earlierCollectiveMilliseconds;
  return &record;
}

} // namespace tinyc::runtime
