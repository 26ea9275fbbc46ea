// One update. It changes the state completely or not at all.

#include "runtime/session/Session.h"

#include <math.h>

namespace tinyc::runtime {
namespace {

tinyc_status checkReady(Session &session, const void *const *inputs) {
  const abi::Program &program = session.program;
  TINYC_TRY(checkTrains(session));
  for (int64_t i = 0; i < program.whitenings.count; ++i)
    if (!session.whitened[i])
      return session.error.fail(TINYC_ERROR_ARGUMENT,
                                "'%s' is initialised from data: load it, or call "
                                "tinyc_initialize_from_data, before the first step",
                                session.info.state[program.whitenings[i].weight]->name);
  if (inputs || !session.training.isBound)
    TINYC_TRY(checkInputs(session, *program.step, inputs));
  return settleLength(session, {});
}

/// Points `control` and `inputs` at the rows of the part: the caller's, pulled, or sampled.
tinyc_status selectRows(Session &session, abi::Control &control, const void *const *&inputs) {
  const int64_t batch = session.info.batch, parts = session.info.accumulate;
  const tinyc_data &data = session.training.data;
  control.rowOffset = control.part * batch;
  if (inputs || !session.training.isBound) {
    control.boundRows = parts * batch;
    control.firstRow = control.rowOffset;
  } else if (data.pull) {
    const int64_t place = data.rows ? control.step % control.stepsPerEpoch : control.step;
    const int64_t firstRow = place * parts * batch + control.rowOffset;
    const tinyc_request request{sizeof request, 1, control.step, control.part, firstRow, batch};
    TINYC_TRY(
        pull(session, *session.program.step, data, request, session.trainReport.pullMilliseconds));
    inputs = session.pulled.data();
  } else {
    control.sample = 1;
    control.boundRows = data.rows;
    inputs = data.inputs;
  }
  return TINYC_OK;
}

tinyc_status runChecked(Session &session, const abi::Function &function,
                        const abi::Control &control, const void *const *inputs) {
  if (const char *fault = session.attempt(function, control, inputs))
    return session.error.fail(TINYC_ERROR_DATA, "step %ld: %s", control.step + 1, fault);
  for (const int64_t offset : function.loss)
    if (const float loss = session.scalar(offset); !isfinite(loss))
      return session.error.fail(TINYC_ERROR_NOT_FINITE, "step %ld: the loss is %s",
                                control.step + 1, isnan(loss) ? "NaN" : "infinite");
  session.commit(function);
  return TINYC_OK;
}

tinyc_status runParts(Session &session, const void *const *given) {
  const abi::Function &function = *session.program.step;
  for (int64_t part = 0; part < session.info.accumulate; ++part) {
    abi::Control control = session.controlFor(function);
    control.part = part;
    const void *const *inputs = given;
    TINYC_TRY(selectRows(session, control, inputs));
    TINYC_TRY(runChecked(session, function, control, inputs));
    session.tally(function, 1, session.trainReport);
  }
  return TINYC_OK;
}

/// Early parts write buffers and accumulators before later parts can fail.
tinyc_status runAccumulating(Session &session, const void *const *inputs) {
  const abi::List<abi::Placement> &placements = session.program.placements;
  Device &device = *session.device;
  for (int64_t i = 0; i < placements.count; ++i)
    if (session.info.state[i]->role == TINYC_BUFFER)
      device.copy(placements[i].extent, placements[i].backupOffset);

  const abi::Function &update = *session.program.update;
  tinyc_status status = runParts(session, inputs);
  if (status == TINYC_OK)
    status = runChecked(session, update, session.controlFor(update), nullptr);
  if (status == TINYC_OK)
    return status;

  for (int64_t i = 0; i < placements.count; ++i) {
    const abi::Extent extent = placements[i].extent;
    if (session.info.state[i]->role == TINYC_BUFFER)
      device.copy({placements[i].backupOffset, extent.bytes}, extent.offset);
    else if (session.info.state[i]->role == TINYC_ACCUMULATOR)
      memset(device.edit(extent), 0, extent.bytes);
  }
  return status;
}

} // namespace

tinyc_status checkTrains(Session &session) {
  if (session.program.step)
    return TINYC_OK;
  return session.error.fail(TINYC_ERROR_ARGUMENT, "the model has no training recipe");
}

tinyc_status step(Session &session, const void *const *inputs, const tinyc_record **record) {
  TINYC_TRY(checkReady(session, inputs));
  const abi::Program &program = session.program;
  Report &report = session.trainReport;
  report.begin();
  TINYC_TRY(program.update ? runAccumulating(session, inputs) : runParts(session, inputs));

  const abi::List<int64_t> &rates = (program.update ? program.update : program.step)->rates;
  for (int64_t i = 0; i < rates.count; ++i)
    report.rates[i] = session.scalar(rates[i]);
  tinyc_progress &progress = session.progress;
  ++progress.step;
  progress.last_train = report.publish(progress.step, session.info.batch * session.info.accumulate);
  if (record)
    *record = progress.last_train;
  return TINYC_OK;
}

} // namespace tinyc::runtime
