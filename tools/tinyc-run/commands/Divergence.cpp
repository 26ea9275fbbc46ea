#include "tools/tinyc-run/commands/Divergence.h"

#include <algorithm>
#include <cmath>

namespace tinyc::run {
namespace {

/// By input: this rank's first batch of the last step, repeated or cut to one of evaluation.
std::vector<std::string> readLastRows(const Session &session, WatchedFeed &training) {
  const tinyc_info &info = session.info();
  auto request = sized<tinyc_request>();
  request.training = 1;
  request.step = session.progress().step - 1;
  request.part = session.progress().rank;
  request.rows = info.batch;
  std::vector<const void *> inputs(info.input_count);
  training.read(request, inputs.data());

  std::vector<std::string> columns(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    int64_t bytes = info.inputs[i]->bytes;
    for (int64_t row = 0; inputs[i] && row < info.eval_batch; ++row)
      columns[i].append(static_cast<const char *>(inputs[i]) + row % info.batch * bytes, bytes);
  }
  return columns;
}

/// NaN if it cannot be had.
double evaluateLastRows(Session &session, Job &job, WatchedFeed &training) {
  std::optional<std::vector<std::string>> columns;
  try {
    columns = readLastRows(session, training);
  } catch (const Error &) {
    columns.reset();
  }
  if (job.any(!columns))
    return NAN;

  std::vector<const void *> inputs;
  for (const std::string &column : *columns)
    inputs.push_back(column.empty() ? nullptr : column.data());
  tinyc_data rows = tinyc_rows(session.info().eval_batch, inputs.data());
  try {
    return session.evaluate(&rows).loss;
  } catch (const SessionError &error) {
    if (isFatal(error))
      throw;
    return NAN;
  }
}

} // namespace

bool isFatal(const SessionError &error) {
  return error.status() == TINYC_ERROR_DEVICE || error.status() == TINYC_ERROR_COLLECTIVES;
}

bool isNextLossNotFinite(Session &session, Job &job) {
  bool isNotFinite = false;
  try {
    session.step();
  } catch (const SessionError &error) {
    if (isFatal(error))
      throw;
    isNotFinite = error.status() == TINYC_ERROR_NOT_FINITE;
  }
  return job.any(isNotFinite);
}

bool hasDiverged(Session &session, Job &job, WatchedFeed &training, double firstLoss) {
  // A loss on its way to overflow may still be finite on these rows. A NaN among the others is the
  // likelier cause, though: running statistics that are young can make any evaluation look bad.
  constexpr double mostGrowth = 1000;
  double loss = evaluateLastRows(session, job, training);
  bool hasExploded = std::abs(loss) > mostGrowth * std::max(1.0, std::abs(firstLoss));
  return job.any(!std::isfinite(loss) ||
                 (hasExploded && training.source().findNotFinite().empty()));
}

} // namespace tinyc::run
