// Evaluation and prediction.

#include "runtime/session/Session.h"

#include <math.h>

namespace tinyc::runtime {
namespace {

/// The place of the first of some floats that `matches`, or -1.
int64_t findFloat(const char *values, int64_t bytes, bool (*matches)(float)) {
  for (int64_t offset = 0; offset < bytes; offset += sizeof(float))
    if (matches(scalarAt(values, offset)))
      return offset / int64_t{sizeof(float)};
  return -1;
}

/// A row whose prediction is spoilt by a value that is missing from it.
struct SpoiltRow {
  /// Looks at the batch that ran last, unless an earlier one had such a row.
  void search(const Session &session, const DataPass &pass, void *const *outputs) {
    const abi::Function &function = *session.program.predict;
    const bool hidesNan =
        function.hiddenNans.count && scalarAt(pass.results, function.hiddenNans[0]) != 0;
    for (int64_t i = 0; i < pass.rows && !input; ++i) {
      row = pass.firstRow + i;
      if (hidesNan || showsNan(session.info, outputs))
        findCause(session, pass, i);
    }
  }

  bool showsNan(const tinyc_info &info, void *const *outputs) const {
    for (int64_t i = 0; i < info.output_count; ++i) {
      const tinyc_tensor &output = *info.outputs[i];
      if (outputs[i] && output.per_row && output.dtype == TINYC_F32 &&
          findFloat(static_cast<char *>(outputs[i]) + row * output.bytes, output.bytes,
                    [](float x) -> bool { return isnan(x); }) >= 0)
        return true;
    }
    return false;
  }

  void findCause(const Session &session, const DataPass &pass, int64_t rowInBatch) {
    for (const int64_t index : session.program.predict->inputs) {
      const tinyc_tensor &tensor = *session.info.inputs[index];
      if (tensor.dtype != TINYC_F32)
        continue;
      const char *values = pass.rowOf(index, rowInBatch);
      element = findFloat(values, tensor.bytes, [](float x) { return !isfinite(x); });
      if (element >= 0) {
        input = tensor.name;
        value = scalarAt(values, element * int64_t{sizeof(float)});
        return;
      }
    }
  }

  /// Null until one is found.
  const char *input = nullptr;
  int64_t row = 0, element = 0;
  float value = 0;
};

/// Spreads the numbers of successive predictions over the seeds, and leaves the first its own.
uint64_t saltOfNextPrediction(Session &session) {
  constexpr uint64_t goldenRatio = 0x9E3779B97F4A7C15;
  if (std::exchange(session.predictedStep, session.progress.step) != session.progress.step)
    session.predictions = 0;
  return session.predictions++ * goldenRatio;
}

/// Adds the rows to what the report has tallied.
tinyc_status evaluateRows(Session &session, const tinyc_data *data, const tinyc_record **record) {
  const abi::Function *function = session.program.evaluate;
  if (!function)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "the model has no loss to evaluate");
  if (!data && session.evaluation.isBound)
    data = &session.evaluation.data;

  Report &report = session.evalReport;
  DataPass pass(session, *function, data, "evaluation", DataPass::Batches::Shared);
  TINYC_TRY(agree(session, Ranks::Occasion::Evaluate, TINYC_OK,
                  {{"the number of rows to evaluate", pass.totalRows()}}));
  tinyc_status status = TINYC_OK;
  while (pass.next(status))
    report.tally(pass.results, pass.rows, 1);
  TINYC_TRY(session.ranks.meet(status, session.error));
  TINYC_TRY(report.pool(session.ranks, session.error));

  report.pullMilliseconds += pass.pullMilliseconds;
  session.progress.last_eval = report.publish(session.ranks, session.progress.step, report.rows());
  if (record)
    *record = session.progress.last_eval;
  return TINYC_OK;
}

} // namespace

tinyc_status evaluate(Session &session, const tinyc_data *data, const tinyc_record **record) {
  session.evalReport.begin(session.ranks);
  return evaluateRows(session, data, record);
}

tinyc_status evaluateMore(Session &session, const tinyc_data *data, const tinyc_record **record) {
  if (session.ranks.areSeveral())
    return session.error.fail(TINYC_ERROR_UNSUPPORTED, "several ranks cannot add to an evaluation");
  if (!session.evalReport.isPublished())
    return session.error.fail(TINYC_ERROR_ARGUMENT, "there is no finished evaluation to add to");
  session.evalReport.reopen();
  return evaluateRows(session, data, record);
}

tinyc_status predict(Session &session, const tinyc_data *data, void *const *outputs) {
  const abi::Function *function = session.program.predict;
  const tinyc_info &info = session.info;
  if (!function)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "the model has no outputs to predict");
  if (!outputs)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "the list of outputs is NULL");

  if (data && data->rows == 0) {
    bool wantsFixedOutput = false;
    for (int64_t i = 0; i < info.output_count; ++i)
      wantsFixedOutput |= outputs[i] && !info.outputs[i]->per_row;
    if (!wantsFixedOutput)
      return TINYC_OK;
  }

  tinyc_status status = TINYC_OK;
  SpoiltRow spoilt;
  DataPass pass(session, *function, data, "prediction", DataPass::Batches::All);
  pass.salt = saltOfNextPrediction(session);
  while (pass.next(status)) {
    for (int64_t i = 0; i < info.output_count; ++i) {
      const tinyc_tensor &output = *info.outputs[i];
      if (!outputs[i] || (!output.per_row && pass.firstRow > 0))
        continue;
      const abi::Extent extent{function->outputs[i],
                               output.per_row ? pass.rows * output.bytes : output.bytes};
      const char *values = nullptr;
      TINYC_TRY(session.device->view(abi::Workspace, extent, values));
      memcpy(static_cast<char *>(outputs[i]) + pass.firstRow * output.bytes, values, extent.bytes);
    }
    spoilt.search(session, pass, outputs);
  }
  if (status || !spoilt.input)
    return status;
  return session.error.fail(TINYC_ERROR_NOT_FINITE,
                            "row %jd cannot be predicted: element %jd of the input '%.200s' is %s",
                            spoilt.row, spoilt.element, spoilt.input,
                            isnan(spoilt.value) ? "NaN, a missing value" : "infinite");
}

} // namespace tinyc::runtime
