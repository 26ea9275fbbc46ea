// The training loop.

#include "runtime/session/Session.h"

#include <math.h>

namespace tinyc::runtime {
namespace {

bool hasEpochs(const Session &session) {
  return !session.info.input_count || (session.training.isBound && session.training.data.rows > 0);
}

int64_t evaluationInterval(const Session &session, const tinyc_run &run) {
  return run.eval_every ? run.eval_every : session.info.eval_every;
}

tinyc_status checkRun(Session &session, const tinyc_run &run) {
  Error &error = session.error;
  TINYC_TRY(checkTrains(session));
  if (session.realizing)
    return error.fail(TINYC_ERROR_ARGUMENT, "tinyc_realize cannot be called from its own callback");
  if (run.steps < 0 || run.epochs < 0 || run.stop_after < 0 || run.eval_from < 0 ||
      run.eval_every < TINYC_EVERY_EPOCH || run.loss_capacity < 0 || run.pause_every < 0)
    return error.fail(TINYC_ERROR_ARGUMENT, "a count in tinyc_run is negative");
  if (run.steps && run.epochs)
    return error.fail(TINYC_ERROR_ARGUMENT, "give the run's length in steps or epochs, not both");
  if (run.loss_capacity && !run.losses)
    return error.fail(TINYC_ERROR_ARGUMENT, "tinyc_run has a loss_capacity, but no losses");
  if (!session.training.isBound && session.program.step->inputs.count)
    return error.fail(TINYC_ERROR_ARGUMENT, "no training data is bound");
  if (session.evaluation.isBound && evaluationInterval(session, run) == TINYC_EVERY_EPOCH &&
      !hasEpochs(session))
    return error.fail(TINYC_ERROR_ARGUMENT,
                      "a stream has no epochs to evaluate after: set eval_every to a step count");
  return TINYC_OK;
}

bool isEvaluationDue(const Session &session, const tinyc_run &run, int64_t step) {
  const tinyc_progress &progress = session.progress;
  if (!session.evaluation.isBound)
    return false;
  int64_t interval = evaluationInterval(session, run);
  interval = interval == TINYC_EVERY_EPOCH ? progress.steps_per_epoch : interval;
  return step == progress.total_steps ||
         (interval && step % interval == 0 && step >= run.eval_from);
}

/// How many steps after the next may begin before the host has seen the next one's record.
int64_t leadOf(const Session &session, const tinyc_run &run) {
  // Ranks must pause alike, whichever of them have a callback.
  const bool isWatched = run.on_record || session.ranks.areSeveral();
  const auto pausesAt = [&](int64_t step) {
    return step == session.progress.total_steps || step == run.stop_after ||
           isEvaluationDue(session, run, step) ||
           (isWatched && (!run.pause_every || step % run.pause_every == 0));
  };
  int64_t lead = 0;
  while (lead + 1 < session.device->depth() && !pausesAt(session.progress.step + 1 + lead))
    ++lead;
  return lead;
}

/// Shows the host a record, and sets `isEnding` if any rank's host wants the run to end.
tinyc_status notify(Session &session, const tinyc_run &run, const tinyc_record *record,
                    bool &isEnding) {
  isEnding |= run.on_record &&
              session.floatMode->suspendFor([&] { return run.on_record(run.user, record); }) != 0;
  return agreeToEnd(session, isEnding);
}

/// The callback may change anything in the session, so nothing is kept from one turn to the next.
tinyc_status loop(Session &session, const tinyc_run &run) {
  const tinyc_progress &progress = session.progress;
  bool isEnding = false;
  while (progress.step < progress.total_steps &&
         (!run.stop_after || progress.step < run.stop_after)) {
    const tinyc_record *record = nullptr;
    TINYC_TRY(stepAhead(session, isEnding ? 0 : leadOf(session, run), &record));
    if (record->step <= run.loss_capacity)
      run.losses[record->step - 1] = static_cast<float>(record->loss);
    session.trainReport.record.evaluation_follows = isEvaluationDue(session, run, progress.step);
    TINYC_TRY(notify(session, run, record, isEnding));
    if (isEnding && !session.isAhead())
      break;
    if (!isEvaluationDue(session, run, progress.step))
      continue;

    TINYC_TRY(evaluate(session, nullptr, &record));
    // Hosts save at evaluations, and these weights must not replace good ones.
    if (!isfinite(record->loss))
      return session.error.fail(TINYC_ERROR_NOT_FINITE, "step %jd: the evaluation loss is %s",
                                record->step, isnan(record->loss) ? "NaN" : "infinite");
    TINYC_TRY(notify(session, run, record, isEnding));
    if (isEnding)
      break;
  }
  return TINYC_OK;
}

tinyc_status prepare(Session &session, const tinyc_run &run) {
  TINYC_TRY(checkRun(session, run));
  TINYC_TRY(settleLength(session, run));
  if (!session.progress.total_steps)
    return session.error.fail(TINYC_ERROR_ARGUMENT,
                              "the run has no length: give it or its recipe steps or epochs");
  return TINYC_OK;
}

} // namespace

tinyc_status settleLength(Session &session, const tinyc_run &run) {
  tinyc_progress &progress = session.progress;
  const bool given = run.steps || run.epochs;
  if (!given && progress.total_steps)
    return TINYC_OK;
  int64_t steps = given ? run.steps : session.info.steps;
  if (const int64_t epochs = given ? run.epochs : session.info.epochs) {
    if (!hasEpochs(session))
      return session.error.fail(TINYC_ERROR_ARGUMENT,
                                "the run's length is in epochs, and the number of training rows "
                                "is unknown: bind the rows, or give the length in steps");
    if (__builtin_mul_overflow(epochs, progress.steps_per_epoch, &steps))
      return session.error.fail(TINYC_ERROR_ARGUMENT, "%jd epochs are too many", epochs);
  }
  progress.total_steps = steps;
  return TINYC_OK;
}

tinyc_status realize(Session &session, const tinyc_run &run) {
  TINYC_TRY(agree(session, Ranks::Occasion::Realize, prepare(session, run),
                  {{"the step to stop after", run.stop_after},
                   {"the steps between evaluations", evaluationInterval(session, run)},
                   {"the step to evaluate from", run.eval_from},
                   {"the steps between pauses, as for checkpoints", run.pause_every}}));
  TINYC_TRY(initializeFromData(session, nullptr));
  session.realizing = true;
  const tinyc_status status = loop(session, run);
  session.realizing = false;
  return status;
}

} // namespace tinyc::runtime
