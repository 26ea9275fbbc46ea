#include "tools/tinyc-run/commands/Commands.h"
#include "tools/tinyc-run/commands/Criteria.h"
#include "tools/tinyc-run/commands/Paths.h"
#include "tools/tinyc-run/commands/RunNote.h"
#include "tools/tinyc-run/data/Feed.h"
#include "tools/tinyc-run/data/Loader.h"
#include "tools/tinyc-run/monitor/Monitor.h"
#include "tools/tinyc-run/support/File.h"
#include "tools/tinyc-run/support/Machine.h"
#include "tools/tinyc-run/support/Signals.h"

#include <cstdio>
#include <filesystem>

namespace fs = std::filesystem;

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
        note(restore(session, options)) {}

  ExitStatus run() {
    if (!options.resume.empty())
      applyOptionsAfterResuming();
    bindData();
    if (!options.resume.empty())
      adoptBest();
    startMonitors();

    deferStopSignals();
    if (job.ranks() > 1)
      catchStopSignalsElsewhere();
    Stopwatch watch;
    int64_t firstStep = progress.step;
    job.together([&] {
      realize();
      writeOutputs();
    });
    monitors.clear();

    if (auto signal = static_cast<int>(job.largest(stopSignal())); signal && !isFinished()) {
      say("interrupted after step ", progress.step,
          options.checkpoint.empty() ? "" : "; continue with --resume " + currentCheckpoint());
      return static_cast<ExitStatus>(static_cast<int>(ExitStatus::Signalled) + signal);
    }
    say(counted(progress.step - firstStep, "step"), " in ", formatDuration(watch.seconds()),
        hasMetStopAt() ? "; met " + quote(options.stopAt) : "",
        goal && note.best ? concat("; the best evaluation was at step ", note.best->step) : "");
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

    int64_t rows = training->dataset().rows;
    if (note.rows != 0 && note.rows != rows)
      warn(options.resume, ": the run had ", counted(note.rows, "row"), " of data, and now has ",
           rows);
    if (note.ranks != 0 && note.ranks != job.ranks())
      warn(options.resume, ": the run had ", counted(note.ranks, "rank"), ", and now has ",
           job.ranks());
    note.rows = rows;
    note.ranks = job.ranks();
    note.conventions = loader.conventions();
    if (rows > 0)
      training->attempt([&] { session.bind_training(training->data()); });
    if (evaluation)
      evaluation->attempt([&] { session.bind_evaluation(evaluation->data()); });
  }

  /// The best weights so far are in the file that the run had as `--save`, not in the checkpoint.
  void adoptBest() {
    if (!goal)
      return;
    std::error_code ignored;
    if (note.best && note.goal == options.saveBest && note.best->step != progress.step) {
      if (fs::exists(note.bestPath, ignored) && !isSameFile(note.bestPath, options.save))
        writeWholeFile(options.save,
                       [&](File &file) { file.write(readFile(note.bestPath).view()); });
      if (fs::exists(options.save, ignored)) {
        note.bestPath = fs::absolute(options.save);
        return;
      }
      warn(note.bestPath, ": is gone, with the best weights so far; --save-best starts afresh");
    }
    note.best.reset();
    if (note.lastEvaluation && note.lastEvaluation->step == progress.step)
      keepIfBest(*note.lastEvaluation);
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
      if (job.any(hasStepsLeft() && !hasMetStopAt()) && !job.any(stopSignal() != 0))
        session.realize(run, [&](const tinyc_record &record) { return observe(record); });
    } catch (const SessionError &error) {
      (note.evaluationDue && evaluation ? evaluation : training)->explain(error);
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

  bool hasMetStopAt() const {
    return stopAt && note.lastEvaluation && note.lastEvaluation->step == progress.step &&
           stopAt->isMetBy(*note.lastEvaluation);
  }

  bool isFinished() const { return !note.evaluationDue && (!hasStepsLeft() || hasMetStopAt()); }

  /// Gives whether to go on.
  bool observe(const tinyc_record &raw) {
    Record record(raw, library.info());
    record.checkLoss();
    // Asking the system takes as long as a small model's step.
    if (memoryBytes == 0 || sinceMemoryRead.seconds() > 0.1) {
      memoryBytes = peakMemoryBytes();
      sinceMemoryRead.lap();
    }
    record.peakMemoryBytes = memoryBytes;
    for (const auto &monitor : monitors)
      monitor->write(record);

    checkpointIsCurrent = false;
    note.evaluationDue = !record.isEvaluation && raw.evaluation_follows;
    if (record.isEvaluation) {
      note.lastEvaluation = record;
      keepIfBest(record);
    }
    if (options.checkpointEvery ? record.step % options.checkpointEvery == 0 && !note.evaluationDue
                                : record.isEvaluation)
      writeCheckpoint();
    return !hasMetStopAt() && !stopSignal();
  }

  void keepIfBest(const Record &record) {
    if (!goal || !goal->prefers(record, note.best))
      return;
    session.save(options.save, note.forWeights());
    note.best = record;
    note.goal = options.saveBest;
    note.bestPath = fs::absolute(options.save);
  }

  std::string currentCheckpoint() const {
    return checkpointPath(options.checkpoint, progress.step);
  }

  void writeCheckpoint() {
    if (options.checkpoint.empty() || checkpointIsCurrent)
      return;
    for (const auto &monitor : monitors)
      monitor->sync();
    session.checkpoint(currentCheckpoint(), note.forCheckpoint());
    checkpointIsCurrent = true;
  }

  void writeOutputs() {
    writeCheckpoint();
    if (!options.save.empty() && !(goal && note.best))
      session.save(options.save, note.forWeights());
    if (!options.saveGradients.empty() && progress.step > 0)
      session.save_gradients(options.saveGradients);
  }

  const Library &library;
  const Options &options;
  Job &job;
  const std::optional<Condition> stopAt, requirement;
  const std::optional<Goal> goal;

  std::optional<Feed> training, evaluation;
  Session session;
  const tinyc_progress &progress;
  std::vector<std::unique_ptr<Monitor>> monitors;

  RunNote note;
  bool checkpointIsCurrent = false;
  int64_t memoryBytes = 0;
  Stopwatch sinceMemoryRead;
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
  return Trainer(library, options, job).run();
}

} // namespace tinyc::run
