// One update. It changes the state completely or not at all.

#include "runtime/session/Session.h"

#include <algorithm>
#include <math.h>

namespace tinyc::runtime {
namespace {

tinyc_status checkReady(Session &session, const void *const *inputs) {
  const abi::Program &program = session.program;
  TINYC_TRY(checkTrains(session));
  TINYC_TRY(checkLoaded(session));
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

tinyc_status pullPart(Session &session, const abi::Control &control, int64_t place) {
  const tinyc_data &data = session.training.data;
  const int64_t inEpoch = data.rows ? control.step % control.stepsPerEpoch : control.step;
  const int64_t firstRow = inEpoch * session.rowsPerStep() + control.rowOffset;
  const tinyc_request request{sizeof request, 1, control.step, place, firstRow, session.info.batch};
  const tinyc_status status =
      pull(session, *session.program.step, data, request, session.trainReport.pullMilliseconds);
  return session.ranks.meet(status, session.error);
}

/// Keeps the pulled rows of a part, since the host need not give the same ones twice.
void holdPart(Session &session, int64_t part) {
  for (const int64_t input : session.program.step->inputs) {
    const int64_t bytes = session.info.batch * session.info.inputs[input]->bytes;
    memcpy(session.held[input] + part * bytes, session.pulled[input], bytes);
  }
}

/// Points `control` and `inputs` at the rows of the part: the caller's, pulled, or sampled.
tinyc_status selectRows(Session &session, const abi::Function &function, abi::Control &control,
                        const void *const *&inputs) {
  const int64_t batch = session.info.batch, parts = session.info.accumulate;
  const tinyc_data &data = session.training.data;
  const int64_t place = control.part * session.ranks.count() + session.ranks.own();
  control.rowOffset = place * batch;
  const bool isBound = !inputs && session.training.isBound;
  if (isBound && !data.pull) {
    control.sample = 1;
    control.boundRows = data.rows;
    inputs = data.inputs;
    return TINYC_OK;
  }
  if (isBound && !session.program.count) {
    inputs = session.pulled.data();
    return pullPart(session, control, place);
  }
  if (isBound && &function == session.program.count) {
    TINYC_TRY(pullPart(session, control, place));
    holdPart(session, control.part);
  }
  if (isBound)
    inputs = reinterpret_cast<const void *const *>(session.held.data());
  control.boundRows = parts * batch;
  control.firstRow = control.part * batch;
  return TINYC_OK;
}

/// A step calls `count` for each part, `step` for each part, and `update`, as far as it has them.
int64_t callsPerStep(const Session &session) {
  const abi::Program &program = session.program;
  return (program.count ? 2 : 1) * session.info.accumulate + (program.update != nullptr);
}

const abi::Function &calleeOf(const Session &session, int64_t call) {
  const abi::Program &program = session.program;
  if (program.update && call + 1 == callsPerStep(session))
    return *program.update;
  return program.count && call < session.info.accumulate ? *program.count : *program.step;
}

/// Calls are numbered from the start of the first step that is not finished.
tinyc_status queueCall(Session &session, int64_t call, const void *const *inputs) {
  const int64_t calls = callsPerStep(session);
  const abi::Function &function = calleeOf(session, call % calls);
  abi::Control control = session.controlFor(function, session.progress.step + call / calls);
  if (&function == session.program.update)
    return session.queue(function, control, nullptr);
  control.part = call % calls % session.info.accumulate;
  TINYC_TRY(selectRows(session, function, control, inputs));
  return session.queue(function, control, inputs);
}

tinyc_status collectCall(Session &session, int64_t call) {
  const abi::Function &function = calleeOf(session, call);
  const int64_t number = session.progress.step + 1;
  const char *results = nullptr;
  TINYC_TRY(session.device->collect(function, results));
  if (const char *fault = findFault(function, results))
    return session.error.fail(TINYC_ERROR_DATA, "step %jd: %s", number, fault);
  if (&function == session.program.step) {
    if (const float loss = scalarAt(results, function.loss[0]); !isfinite(loss))
      return session.error.fail(TINYC_ERROR_NOT_FINITE, "step %jd: the loss is %s", number,
                                isnan(loss) ? "NaN" : "infinite");
    session.trainReport.tally(results, 1, session.ranks.count());
  }
  if (call + 1 == callsPerStep(session))
    for (int64_t i = 0; i < function.rates.count; ++i)
      session.trainReport.rates[i] = scalarAt(results, function.rates[i]);
  return TINYC_OK;
}

/// Collects one step's calls, and keeps the queue full with those of up to `lead` steps more.
tinyc_status runCalls(Session &session, const void *const *inputs, int64_t lead) {
  const int64_t calls = callsPerStep(session), depth = session.device->depth();
  for (int64_t call = 0; call < calls; ++call) {
    while (!session.postponed && session.queuedCalls < std::min((1 + lead) * calls, call + depth)) {
      session.postponed = queueCall(session, session.queuedCalls, inputs);
      session.queuedCalls += !session.postponed;
    }
    TINYC_TRY(call < session.queuedCalls ? collectCall(session, call) : session.postponed);
  }
  session.queuedCalls -= calls;
  return TINYC_OK;
}

/// Early parts write buffers and accumulators before later parts can fail. There is room for the
/// buffers of one step, so with any of those the next step must not begin.
tinyc_status backUp(Session &session, int64_t &lead) {
  const abi::List<abi::Placement> &placements = session.program.placements;
  for (int64_t i = 0; i < placements.count; ++i) {
    if (session.info.state[i]->role != TINYC_BUFFER || !placements[i].isTrained)
      continue;
    TINYC_TRY(session.device->copy(placements[i].extent, placements[i].backupOffset));
    lead = 0;
  }
  return TINYC_OK;
}

tinyc_status rollBack(Session &session) {
  session.queuedCalls = 0;
  session.postponed = TINYC_OK;
  Device &device = *session.device;
  TINYC_TRY(device.recover());
  const abi::List<abi::Placement> &placements = session.program.placements;
  for (int64_t i = 0; session.program.update && i < placements.count; ++i) {
    const abi::Extent extent = placements[i].extent;
    if (session.info.state[i]->role == TINYC_BUFFER && placements[i].isTrained)
      TINYC_TRY(device.copy({placements[i].backupOffset, extent.bytes}, extent.offset));
    else if (session.info.state[i]->role == TINYC_ACCUMULATOR)
      TINYC_TRY(device.zero(extent));
  }
  return TINYC_OK;
}

void finishStep(Session &session, int64_t rows, const tinyc_record **record) {
  tinyc_progress &progress = session.progress;
  progress.last_train = session.trainReport.publish(session.ranks, ++progress.step, rows);
  if (record)
    *record = progress.last_train;
}

tinyc_status runStep(Session &session, const void *const *inputs, int64_t lead,
                     const tinyc_record **record) {
  session.trainReport.begin(session.ranks);
  TINYC_TRY(agree(session, Ranks::Occasion::Step, checkReady(session, inputs),
                  {{"whether the step is given its rows", inputs != nullptr, false}}));
  if (session.ranks.areSeveral())
    TINYC_TRY(session.device->connect());
  if (session.program.update)
    TINYC_TRY(backUp(session, lead));
  if (const tinyc_status status = runCalls(session, inputs, lead)) {
    TINYC_TRY(rollBack(session));
    return status;
  }

  finishStep(session, session.rowsPerStep(), record);
  return TINYC_OK;
}

/// Leaves the number of all the parts' rows in `rows`.
tinyc_status runParts(Session &session, const Buffer<Part> &parts, int64_t &rows) {
  for (int64_t call = 0; call + 1 < callsPerStep(session); ++call) {
    const int64_t part = call % parts.size();
    TINYC_TRY(switchProgram(session, *parts[part].program, Moment::WithinStep));
    const abi::Function &function = calleeOf(session, call);
    TINYC_TRY(checkInputs(session, function, parts[part].inputs));
    abi::Control control = session.controlFor(function, session.progress.step);
    control.part = part;
    control.rowOffset = part == 0 ? 0 : rows;
    rows = control.rowOffset + function.batch;
    TINYC_TRY(session.queue(function, control, parts[part].inputs));
    TINYC_TRY(collectCall(session, call));
  }
  TINYC_TRY(queueCall(session, callsPerStep(session) - 1, nullptr));
  return collectCall(session, callsPerStep(session) - 1);
}

/// Copies the buffers that a step changes to the host's memory or back. A variant may bring another
/// device, so that the device's own backup would not do.
tinyc_status exchangeBuffers(Session &session, Buffer<char> &copies, bool restores) {
  int64_t offset = 0;
  for (int64_t i = 0; i < session.info.state_count; ++i) {
    const tinyc_tensor &tensor = *session.info.state[i];
    if (tensor.role != TINYC_BUFFER || !session.program.placements[i].isTrained)
      continue;
    if (!restores && !copies.resize(offset + tensor.bytes))
      return session.error.outOfMemory();
    TINYC_TRY(restores ? writeState(session, i, &copies[offset])
                       : readState(session, i, &copies[offset]));
    offset += tensor.bytes;
  }
  return TINYC_OK;
}

} // namespace

tinyc_status checkTrains(Session &session) {
  if (!session.program.step)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "the model has no training recipe");
  const int64_t wanted = session.info.ranks, ranks = session.ranks.count();
  if (wanted && wanted != ranks)
    return session.error.fail(
        TINYC_ERROR_ARGUMENT,
        "the recipe is for %jd rank%s, and this run has %jd; compile with -D ranks=%jd", wanted,
        wanted == 1 ? "" : "s", ranks, ranks);
  return TINYC_OK;
}

tinyc_status step(Session &session, const void *const *inputs, const tinyc_record **record) {
  return runStep(session, inputs, 0, record);
}

tinyc_status stepAhead(Session &session, int64_t lead, const tinyc_record **record) {
  return runStep(session, nullptr, lead, record);
}

tinyc_status stepOnParts(Session &session, const Buffer<Part> &parts, const tinyc_record **record) {
  if (session.ranks.areSeveral())
    return session.error.fail(TINYC_ERROR_UNSUPPORTED, "several ranks cannot step in variants");
  if (!session.program.update)
    return step(session, parts[0].inputs, record);
  for (const Part &part : parts)
    if (!canShareStep(session.program, *part.program))
      return session.error.fail(TINYC_ERROR_ARGUMENT,
                                "the variant of batch %td has another recipe or another state",
                                &part - parts.begin());
  session.trainReport.begin(session.ranks);
  TINYC_TRY(checkReady(session, parts[0].inputs));
  Buffer<char> buffers;
  TINYC_TRY(exchangeBuffers(session, buffers, /*restores=*/false));
  int64_t rows = 0;
  if (const tinyc_status status = runParts(session, parts, rows)) {
    TINYC_TRY(rollBack(session));
    TINYC_TRY(exchangeBuffers(session, buffers, /*restores=*/true));
    return status;
  }
  finishStep(session, rows, record);
  return TINYC_OK;
}

} // namespace tinyc::runtime
