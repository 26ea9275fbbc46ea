#include "tools/tinyc-run/commands/Commands.h"
#include "tools/tinyc-run/commands/Profile.h"
#include "tools/tinyc-run/commands/RunNote.h"
#include "tools/tinyc-run/data/Convert.h"
#include "tools/tinyc-run/data/Feed.h"
#include "tools/tinyc-run/data/Loader.h"
#include "tools/tinyc-run/support/File.h"
#include "tools/tinyc-run/support/Random.h"

#include <algorithm>
#include <cstdio>

namespace tinyc::run {
namespace {

/// Random bytes and other integers lie below these.
struct Limits {
  int64_t bytes, integers;
};

/// A library does not say which inputs are indices, nor into what, so each of these is tried until
/// no index is out of range.
constexpr std::array<Limits, 7> limitsToTry = {
    {{256, 256}, {256, 10}, {256, 2}, {256, 1}, {10, 10}, {2, 2}, {1, 1}}};

Dataset randomData(const Library &library, const Session &session, Limits limits) {
  constexpr int64_t stepsOfRows = 4;
  Dataset dataset;
  Random random(Draw::BenchmarkData, {session.progress().seed});
  for (const Input &input : library.inputsFor(TINYC_USE_TRAIN)) {
    Column &column = dataset.columns.emplace_back(Column{input, {}});
    if (!input.needed)
      continue;
    dataset.rows = stepsOfRows * rowsPerStep(session);
    int64_t size = dataset.rows * input.rowBytes();
    int64_t limit = input.type == Scalar::Bool ? 2
                    : input.type == Scalar::U8 ? limits.bytes
                                               : limits.integers;
    Bytes bytes = makeBytes(size, [&](char *values) {
      for (int64_t at = 0; at < size; at += sizeOf(input.type))
        if (input.type == Scalar::F32)
          storeNumber(random.uniform(0, 1), input.type, values + at);
        else
          storeNumber(random.below(limit), input.type, values + at);
    });
    column.parts.emplace_back(
        Array::dense("random data", input.type, {dataset.rows, input.elements()}, bytes));
  }
  return dataset;
}

struct Timings {
  std::vector<double> milliseconds;
  double dataMilliseconds = 0, collectiveMilliseconds = 0;

  double median() {
    auto middle = milliseconds.begin() + std::ssize(milliseconds) / 2;
    std::ranges::nth_element(milliseconds, middle);
    return *middle;
  }
};

Timings runFor(Session &session, double seconds, int64_t leastSteps) {
  auto run = sized<tinyc_run>();
  run.steps = INT32_MAX;
  run.pause_every = INT64_MAX;
  Timings timings;
  Stopwatch total, sinceRecord;
  bool wantsMore = true;
  session.realize(run, [&](const tinyc_record &record) {
    // The steps that a GPU had already begun cost the host less than the others.
    if (!wantsMore)
      return false;
    // Ranks also meet between steps.
    double interval = sinceRecord.lap() * 1e3;
    timings.milliseconds.push_back(session.progress().ranks > 1 ? interval : record.milliseconds);
    timings.collectiveMilliseconds += record.collective_milliseconds;
    timings.dataMilliseconds += record.pull_milliseconds;
    wantsMore = std::ssize(timings.milliseconds) < leastSteps || total.seconds() < seconds;
    return wantsMore;
  });
  return timings;
}

/// 0 if it is counted in epochs and the rows are not known.
int64_t runLength(const Session &session, const Options &options, int64_t rows) {
  if (options.steps || options.epochs)
    return countSteps(session, options.steps, options.epochs, rows);
  return countSteps(session, session.info().steps, session.info().epochs, rows);
}

void measure(const Options &options, Job &job, Session &session, const Feed &feed) {
  constexpr int64_t leastSteps = 3;
  if (feed.dataset().rows > 0)
    session.bind_training(feed.data());
  job.meet();
  runFor(session, options.seconds / 10, 1); // Faults the arena in, and warms the caches.
  Timings timings = runFor(session, options.seconds / (options.profile ? 2 : 1), leastSteps);

  const tinyc_info &info = session.info();
  int64_t steps = std::ssize(timings.milliseconds), threads = session.progress().threads;
  double median = timings.median();
  Json result = {
      {"step_ms", rounded(median)},
      {"gflops", rounded(static_cast<double>(info.step_flops * job.ranks()) / median / 1e6)},
      {"min_step_ms", rounded(std::ranges::min(timings.milliseconds))},
      {"data_ms", rounded(timings.dataMilliseconds / static_cast<double>(steps))},
      {"rows_per_s", rounded(static_cast<double>(rowsPerStep(session)) * 1e3 / median)},
      {"steps", steps},
      {"threads", threads},
      {"arch", info.arch},
      {"peak_memory_bytes", peakMemoryBytes()}};
  const char *device = session.progress().device;
  if (device)
    result["device"] = device;
  if (job.ranks() > 1) {
    result["ranks"] = job.ranks();
    result["all_reduce_bytes"] = info.all_reduce_bytes;
    result["all_reduce_ms"] = rounded(timings.collectiveMilliseconds / static_cast<double>(steps));
  }
  int64_t rows =
      options.rows > 0 || options.data.sources.empty() ? options.rows : feed.dataset().rows;
  if (int64_t length = runLength(session, options, rows); length > 0) {
    result["run_steps"] = length;
    result["run_seconds"] = rounded(static_cast<double>(length) * median / 1e3);
  }

  std::vector<double> seconds(info.kernel_count);
  int64_t profiledSteps = 0;
  if (job.any(options.profile)) {
    session.profile(seconds.data());
    profiledSteps = std::ssize(runFor(session, options.seconds / 2, leastSteps).milliseconds);
    session.profile(nullptr);
  }
  if (!job.leads())
    return;
  if (options.profile) {
    Profile profile(info, seconds, profiledSteps,
                    device ? std::nullopt : std::optional(measurePeaks(threads)));
    profile.addTo(result);
    std::fputs(profile.table().c_str(), stderr);
  }
  print(toText(result) + "\n");
}

} // namespace

ExitStatus bench(const Library &library, const Options &options, Job &job) {
  library.require(TINYC_USE_TRAIN);
  if (!options.data.sources.empty()) {
    Session session = library.createSession(options, job.collectives());
    Loader loader(options.data, restore(session, options).conventions);
    Feed feed(loader.load(library.inputsFor(TINYC_USE_TRAIN)), session);
    job.together([&] { feed.attempt([&] { measure(options, job, session, feed); }); });
    return ExitStatus::Done;
  }

  for (const Limits &limits : limitsToTry) {
    Session session = library.createSession(options, job.collectives());
    restore(session, options);
    // A step does the same work at any rate. At the recipe's, the model would soon diverge on so
    // few rows, or learn them by heart and be timed on vanishing gradients.
    session.set_rate_scale(options.rateScale.value_or(1e-3));
    Feed feed(randomData(library, session, limits), session);
    bool isMeasured = false;
    job.together([&] {
      try {
        measure(options, job, session, feed);
        isMeasured = true;
      } catch (const SessionError &error) {
        if (error.status() != TINYC_ERROR_DATA && error.status() != TINYC_ERROR_NOT_FINITE)
          throw;
        if (error.status() != TINYC_ERROR_DATA || &limits == &limitsToTry.back())
          fail("on random data: ", error.what(), "; give real rows with --data");
      }
    });
    if (isMeasured)
      break;
  }
  return ExitStatus::Done;
}

} // namespace tinyc::run
