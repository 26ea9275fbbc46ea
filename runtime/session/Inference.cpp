// Evaluation and prediction.

#include "runtime/session/Session.h"

namespace tinyc::runtime {

tinyc_status evaluate(Session &session, const tinyc_data *data, const tinyc_record **record) {
  const abi::Function *function = session.program.evaluate;
  if (!function)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "the model has no loss to evaluate");
  if (!data && session.evaluation.isBound)
    data = &session.evaluation.data;

  Report &report = session.evalReport;
  report.begin(session.ranks);
  Sweep sweep(session, *function, data, "evaluation", Sweep::Batches::Shared);
  TINYC_TRY(agree(session, Ranks::Occasion::Evaluate, TINYC_OK,
                  {{"the number of rows to evaluate", sweep.totalRows()}}));
  tinyc_status status = TINYC_OK;
  while (sweep.next(status))
    report.tally(*function, sweep.results, static_cast<double>(sweep.rows));
  TINYC_TRY(session.ranks.meet(status, session.error));
  TINYC_TRY(report.pool(session.ranks, session.error));

  report.pullMilliseconds = sweep.pullMilliseconds;
  session.progress.last_eval =
      report.publish(session.ranks, session.progress.step, sweep.totalRows());
  if (record)
    *record = session.progress.last_eval;
  return TINYC_OK;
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
  for (Sweep sweep(session, *function, data, "prediction", Sweep::Batches::All);
       sweep.next(status);) {
    for (int64_t i = 0; i < info.output_count; ++i) {
      const tinyc_tensor &output = *info.outputs[i];
      if (!outputs[i] || (!output.per_row && sweep.firstRow > 0))
        continue;
      const abi::Extent extent{function->outputs[i],
                               output.per_row ? sweep.rows * output.bytes : output.bytes};
      const char *values = nullptr;
      TINYC_TRY(session.device->view(abi::Workspace, extent, values));
      memcpy(static_cast<char *>(outputs[i]) + sweep.firstRow * output.bytes, values, extent.bytes);
    }
  }
  return status;
}

} // namespace tinyc::runtime
