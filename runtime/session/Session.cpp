#include "runtime/session/Session.h"

#include "runtime/support/Clock.h"

#include <algorithm>

namespace tinyc::runtime {

bool Report::allocate(tinyc_event event, const tinyc_info &info) {
  if (!metrics.resize(info.metric_count) || !metricSums.resize(info.metric_count) ||
      !rates.resize(event == TINYC_EVENT_TRAIN ? info.optimizer_groups : 0))
    return false;
  record.size = sizeof record;
  record.event = event;
  record.metrics = metrics.data();
  record.rates = rates.data();
  return true;
}

void Report::begin(const Ranks &ranks) {
  weight = lossSum = pullMilliseconds = 0;
  metricSums.fill(0);
  start = nanoseconds();
  earlierCollectiveMilliseconds = ranks.milliseconds();
}

void Report::tally(const abi::Function &function, const char *results, double callWeight) {
  weight += callWeight;
  lossSum += callWeight * scalarAt(results, function.loss[0]);
  for (int64_t i = 0; i < function.metrics.count; ++i)
    metricSums[i] += callWeight * scalarAt(results, function.metrics[i]);
}

tinyc_status Report::pool(Ranks &ranks, Error &error) {
  TINYC_TRY(ranks.sum(&weight, 1, error));
  TINYC_TRY(ranks.sum(&lossSum, 1, error));
  return ranks.sum(metricSums.data(), metricSums.size(), error);
}

const tinyc_record *Report::publish(const Ranks &ranks, int64_t step, int64_t rows) {
  record.evaluation_follows = 0;
  record.step = step;
  record.rows = rows;
  record.loss = lossSum / weight;
  for (int64_t i = 0; i < metrics.size(); ++i)
    metrics[i] = metricSums[i] / weight;
  record.milliseconds = millisecondsSince(start);
  record.pull_milliseconds = pullMilliseconds;
  record.collective_milliseconds = ranks.milliseconds() - earlierCollectiveMilliseconds;
  return &record;
}

Session::~Session() {
  if (device)
    device->release();
}

tinyc_status Session::open(const tinyc_options &options) {
  TINYC_TRY(program.backend->open(program, options, ranks, device, error));
  if (!training.pointers.resize(info.input_count) ||
      !evaluation.pointers.resize(info.input_count) || !pulled.resize(info.input_count) ||
      !whitened.resize(program.whitenings.count) ||
      !trainReport.allocate(TINYC_EVENT_TRAIN, info) ||
      !evalReport.allocate(TINYC_EVENT_EVAL, info))
    return error.outOfMemory();

  progress.size = sizeof progress;
  progress.seed = options.seed;
  progress.threads = device->threads();
  progress.device = device->name();
  progress.steps_per_epoch = 1;
  progress.rate_scale = 1;
  progress.rank = ranks.own();
  progress.ranks = ranks.count();
  progress.info = &info;

  if (const abi::Function *init = program.init) {
    const char *results = nullptr;
    TINYC_TRY(queue(*init, controlFor(*init, 0), nullptr));
    TINYC_TRY(device->collect(*init, results));
    if (const char *fault = findFault(*init, results))
      return error.fail(TINYC_ERROR_DATA, "initialisation: %s", fault);
  }
  return TINYC_OK;
}

abi::Control Session::controlFor(const abi::Function &function, int64_t step) const {
  // Schedules are undefined from T on. They stay at their start if the run has no length, and at
  // their end if the host steps past it.
  constexpr int64_t endless = int64_t{1} << 53;
  const int64_t length = progress.total_steps ? progress.total_steps : endless;
  return {.seed = progress.seed,
          .step = step,
          .totalSteps = std::max(length, step + 1),
          .stepsPerEpoch = progress.steps_per_epoch,
          .part = 0,
          .sample = 0,
          .boundRows = function.batch,
          .firstRow = 0,
          .validRows = function.batch,
          .rowOffset = 0,
          .ranks = ranks.count(),
          .rateScale = static_cast<float>(progress.rate_scale)};
}

tinyc_status Session::queue(const abi::Function &function, const abi::Control &control,
                            const void *const *inputs) {
  return device->queue(function, control, inputs,
                       kernelSeconds ? kernelSeconds + function.firstKernel : nullptr);
}

} // namespace tinyc::runtime
