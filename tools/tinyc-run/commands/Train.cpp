#include "tools/tinyc-run/commands/Commands.h"
#include "tools/tinyc-run/commands/Divergence.h"
#include "tools/tinyc-run/commands/Keeper.h"
#include "tools/tinyc-run/commands/Overwriting.h"
#include "tools/tinyc-run/commands/Paths.h"
#include "tools/tinyc-run/data/Loader.h"
#include "tools/tinyc-run/monitor/Monitor.h"
#include "tools/tinyc-run/support/Machine.h"
#include "tools/tinyc-run/support/Signals.h"

#include <cstdio>

namespace tinyc::run {
namespace {

/// Everything around the one call into the library that makes the run.
class Trainer {
public:
  Trainer(const Library &library, const Options &options, Job &job)
      : library(library), options(options), job(job),
        stopAt(Condition::parse("--stop-at", options.stopAt, library.metrics())),
        requirement(Condition::parse("--require", options.require, library.metrics())),
        goal(Goal::parse(options.saveBest, library.metrics())),
        session(library.createSession(options, job.collectives())), progress(session.progress()),
        note(restore(session, options)), keeper(options, session, goal, note, failures) {}

  ExitStatus run() {
    if (options.saveTrained && !TINYC_HAS(session.get()->api, save_trained))
      fail(library.path(), ": is too old for --save-trained; compile the model again");
    if (!options.resume.empty())
      applyOptionsAfterResuming();
    bindData();
    if (!options.resume.empty())
      keeper.adoptBest();
    startMonitors();
    job.together([&] { checkEvaluationRows(); });

    deferStopSignals();
    if (job.ranks() > 1)
      catchStopSignalsElsewhere();
    Stopwatch watch;
    int64_t lastStep = 0;
    bool isDone = false;
    job.together([&] {
      realize();
      // Saving may take one more step, as a trial.
      lastStep = progress.step;
      isDone = isFinished();
      save();
      monitors.clear();
      if (job.any(failures.any()) && !keeper.lastCheckpoint().empty())
        say("stopped after step ", lastStep, "; the last checkpoint is ", keeper.lastCheckpoint());
      failures.throwFirst();
    });

    if (auto signal = static_cast<int>(job.largest(stopSignal())); signal && !isDone) {
      const std::string &checkpoint = keeper.lastCheckpoint();
      say("interrupted after step ", lastStep,
          checkpoint.empty() ? "" : "; continue with --resume " + checkpoint);
      return static_cast<ExitStatus>(static_cast<int>(ExitStatus::Signalled) + signal);
    }
    say(counted(lastStep - firstStep, "step"), " in ", formatDuration(watch.seconds()),
        hasMetStopAt(lastStep) ? "; met " + quote(options.stopAt) : "",
        keeper.hasBest() ? concat("; the best evaluation was at step ", note.best->step) : "");
    if (requirement && !note.lastEvaluation)
      throw Error(ExitStatus::RequirementNotMet, concat("--require ", quote(options.require),
                                                        " is not met: no evaluation was made"));
    if (requirement)
      requirement->require(*note.lastEvaluation);
    return ExitStatus::Done;
  }

private:
  template <typename... Parts>
  void say(const Parts &...parts) const {
    if (!options.quiet) {
      std::puts(printable(concat(parts...)).c_str());
      std::fflush(stdout);
    }
  }

  void applyOptionsAfterResuming() {
    if (options.seed && *options.seed != progress.seed)
      fail(options.resume, ": the run has the seed ", progress.seed,
           ", so it cannot continue with --seed ", *options.seed);
    if (options.rateScale)
      session.set_rate_scale(*options.rateScale);
  }

  void bindData() {
    Loader loader(options.data, note.conventions);
    TrainingData data = loader.loadForTraining(
        library.inputsFor(TINYC_USE_TRAIN), library.inputsFor(TINYC_USE_EVALUATE), progress.seed);
    training.emplace(std::move(data.training), session);
    if (data.evaluation)
      evaluation.emplace(std::move(*data.evaluation), session);

    int64_t rows = training->source().dataset().rows;
    if (note.rows != 0 && note.rows != rows) {
      warn(options.resume, ": the run had ", counted(note.rows, "row"), " of data, and now has ",
           rows);
      note.fingerprint.reset();
    }
    compareRows(*training, "training", note.fingerprint);
    if (evaluation)
      compareRows(*evaluation, "evaluation", note.evaluationFingerprint);
    if (note.ranks != 0 && note.ranks != job.ranks())
      warn(options.resume, ": the run had ", counted(note.ranks, "rank"), ", and now has ",
           job.ranks());
    note.rows = rows;
    note.ranks = job.ranks();
    note.conventions = loader.conventions();
    if (rows > 0)
      training->source().attempt([&] { session.bind_training(training->data()); });
    if (evaluation)
      evaluation->source().attempt([&] { session.bind_evaluation(evaluation->data()); });
  }

  /// Reads all the rows, and so only for a checkpoint.
  void compareRows(const WatchedFeed &feed, const char *use, std::optional<uint32_t> &recorded) {
    if (!job.leads() || (!recorded && options.checkpoint.empty()))
      return;
    uint32_t fingerprint = feed.source().fingerprint();
    feed.checkFiles();
    if (recorded && *recorded != fingerprint)
      warn(options.resume, ": the ", use,
           " data differs from what the run had: its rows have other values or another order");
    recorded = fingerprint;
  }

  /// A NaN in them should not wait for the first evaluation. The model may deal with it, though.
  void checkEvaluationRows() {
    if (!job.any(job.leads() && evaluation && hasStepsLeft() &&
                 !evaluation->source().findNotFinite().empty()))
      return;
    WatchedFeed *feed = &*training;
    try {
      session.initialize_from_data();
      feed = &*evaluation;
      Record(session.evaluate(), library.info()).checkLoss();
    } catch (const SessionError &error) {
      feed->explain(error);
    }
  }

  void startMonitors() {
    Start start{!options.resume.empty(), progress.step, note.evaluationDue};
    if (!options.log.empty())
      monitors.push_back(makeLog(options.log, start));
    if (!options.tensorboard.empty())
      monitors.push_back(makeEventFile(options.tensorboard, start));
    if (!options.quiet)
      monitors.push_back(makeProgress(progress, options.stopAfter));
    int64_t neededBytes =
        session.info().arena_bytes + progress.threads * session.info().arena_bytes_per_thread;
    say(library.info().name, ": ", counted(library.countValues(TINYC_PARAMETER), "parameter"), ", ",
        counted(note.rows, "row"), ", ", job.ranks() > 1 ? concat(job.ranks(), " ranks of ") : "",
        progress.device ? progress.device : counted(progress.threads, "thread"), " (",
        library.info().arch, "), ", formatBytes(neededBytes), " of memory",
        start.isResumed ? concat(", resumed after step ", start.step) : "");
    if (options.save.empty() && options.checkpoint.empty())
      say("without --save or --checkpoint, the weights will not be saved");
  }

  void realize() {
    auto run = sized<tinyc_run>();
    run.steps = options.steps;
    run.epochs = options.epochs;
    run.stop_after = options.stopAfter;
    run.eval_every = options.evalEvery;
    run.eval_from = options.evalFrom;
    // Only checkpoints need the session between evaluations.
    run.pause_every = options.checkpointEvery ? options.checkpointEvery : INT64_MAX;
    // What one rank would do, all do, so that the library can tell how they differ.
    try {
      if (job.any(note.evaluationDue && evaluation))
        observe(session.evaluate());
      note.evaluationDue = false;
      if (job.any(hasStepsLeft() && !hasMetStopAt(progress.step)) && !job.any(mustStop()))
        session.realize(run, [&](const tinyc_record &record) { return observe(record); });
    } catch (const SessionError &error) {
      if (isFatal(error))
        throw;
      hasLossFailed = error.status() == TINYC_ERROR_NOT_FINITE;
      failures.attempt(
          [&] { (note.evaluationDue && evaluation ? evaluation : training)->explain(error); });
    }
  }

  /// The options may give a resumed run another length.
  bool hasStepsLeft() const {
    int64_t length = options.steps || options.epochs
                         ? countSteps(session, options.steps, options.epochs, note.rows)
                         : progress.total_steps;
    return (length == 0 || progress.step < length) &&
           (options.stopAfter == 0 || progress.step < options.stopAfter);
  }

  bool isEvaluated(int64_t step) const {
    return note.lastEvaluation && note.lastEvaluation->step == step;
  }

  bool hasMetStopAt(int64_t step) const {
    return stopAt && isEvaluated(step) && stopAt->isMetBy(*note.lastEvaluation);
  }

  bool isFinished() const {
    return !note.evaluationDue && (!hasStepsLeft() || hasMetStopAt(progress.step));
  }

  bool mustStop() const { return stopSignal() || failures.any(); }

  /// Gives whether to go on. A failure ends the run in good order, on all ranks.
  bool observe(const tinyc_record &raw) {
    Record record(raw, library.info());
    record.checkLoss();
    if (!record.isEvaluation) {
      firstLoss = firstLoss.value_or(record.loss);
      keeper.commit(); // This step's loss was that of the drafted state.
    }
    // Asking the system takes as long as a small model's step.
    if (memoryBytes == 0 || sinceSystemAsked.seconds() > 0.1) {
      failures.attempt([&] { askSystem(); });
      sinceSystemAsked.lap();
    }
    record.peakMemoryBytes = memoryBytes;
    forEachMonitor([&](Monitor &monitor) { monitor.write(record); });

    note.evaluationDue = !record.isEvaluation && raw.evaluation_follows;
    if (record.isEvaluation) {
      note.lastEvaluation = record;
      failures.attempt([&] { keeper.keepIfBest(record); });
    }
    if (options.checkpointEvery ? record.step % options.checkpointEvery == 0 && !note.evaluationDue
                                : record.isEvaluation) {
      syncMonitors();
      keeper.draftCheckpoint();
    }
    return !hasMetStopAt(progress.step) && !mustStop();
  }

  void askSystem() {
    memoryBytes = peakMemoryBytes();
    training->checkFiles();
    if (evaluation)
      evaluation->checkFiles();
  }

  /// One that fails is dropped.
  template <typename Call>
  void forEachMonitor(Call call) {
    std::erase_if(monitors,
                  [&](const auto &monitor) { return !failures.attempt([&] { call(*monitor); }); });
  }

  void syncMonitors() {
    if (!options.checkpoint.empty())
      forEachMonitor([](Monitor &monitor) { monitor.sync(); });
  }

  /// Writes the state, however the run has ended, unless it has diverged or holds nothing new.
  void save() {
    const int64_t step = progress.step;
    const bool hasStepped = job.any(step > firstStep);
    if (!hasStepped && job.any(failures.any() || step == 0))
      return keeper.discard();
    const bool isSuspect = job.any(hasLossFailed);
    if (isSuspect && hasDiverged(session, job, *training, firstLoss.value_or(0)))
      return keeper.discard();

    syncMonitors();
    keeper.draftAll();
    const bool isVouchedFor = !hasStepped || (isEvaluated(step) && isFinished());
    if (!isSuspect && job.any(!isVouchedFor && keeper.isAtStake()) &&
        isNextLossNotFinite(session, job) &&
        hasDiverged(session, job, *training, firstLoss.value_or(0))) {
      failures.attempt([&] {
        fail("step ", step,
             ": the weights have diverged, and are not saved: their loss is NaN or "
             "infinite");
      });
      return keeper.discard();
    }
    keeper.commit();
  }

  const Library &library;
  const Options &options;
  Job &job;
  const std::optional<Condition> stopAt, requirement;
  const std::optional<Goal> goal;

  std::optional<WatchedFeed> training, evaluation;
  Session session;
  const tinyc_progress &progress;
  std::vector<std::unique_ptr<Monitor>> monitors;

  RunNote note;
  Failures failures;
  Keeper keeper;
  const int64_t firstStep = progress.step;
  std::optional<double> firstLoss;
  bool hasLossFailed = false;
  int64_t memoryBytes = 0;
  Stopwatch sinceSystemAsked;
};

} // namespace

ExitStatus train(const Library &library, const Options &options, Job &job) {
  library.require(TINYC_USE_TRAIN);
  for (auto [option, value] : {std::pair{"--stop-at", &options.stopAt},
                               {"--require", &options.require},
                               {"--save-best", &options.saveBest}})
    if (!value->empty() && !options.data.evaluates())
      failUsage(option, " judges evaluations, so it needs --eval-data");
  if ((options.evalEvery || options.evalFrom) && !options.data.evaluates())
    warn(options.evalEvery ? "--eval-every" : "--eval-from", " does nothing without --eval-data");
  if (!options.saveGradients.empty() && !library.info().keeps_gradients)
    fail(library.path(), ": --save-grads needs a library compiled with --keep-grads");
  checkOutputs(library, options);
  checkNothingIsLost(options);
  return Trainer(library, options, job).run();
}

} // namespace tinyc::run
