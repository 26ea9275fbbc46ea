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

void Report::begin() {
  weight = lossSum = pullMilliseconds = 0;
  metricSums.fill(0);
  start = nanoseconds();
}

const tinyc_record *Report::publish(int64_t step, int64_t rows) {
  record.evaluation_follows = 0;
  record.step = step;
  record.rows = rows;
  record.loss = lossSum / weight;
  for (int64_t i = 0; i < metrics.size(); ++i)
    metrics[i] = metricSums[i] / weight;
  record.milliseconds = millisecondsSince(start);
  record.pull_milliseconds = pullMilliseconds;
  return &record;
}

Session::~Session() {
  if (device)
    device->release();
}

tinyc_status Session::open(const tinyc_options &options) {
  TINYC_TRY(openDevice(program, options, device, error));
  if (!training.pointers.resize(info.input_count) ||
      !evaluation.pointers.resize(info.input_count) || !pulled.resize(info.input_count) ||
      !whitened.resize(program.whitenings.count) ||
      !trainReport.allocate(TINYC_EVENT_TRAIN, info) ||
      !evalReport.allocate(TINYC_EVENT_EVAL, info))
    return error.outOfMemory();

  progress.size = sizeof progress;
  progress.seed = options.seed;
  progress.threads = device->threads();
  progress.steps_per_epoch = 1;
  progress.rate_scale = 1;

  if (const abi::Function *init = program.init) {
    if (const char *fault = attempt(*init, controlFor(*init), nullptr))
      return error.fail(TINYC_ERROR_DATA, "initialisation: %s", fault);
    commit(*init);
  }
  return TINYC_OK;
}

abi::Control Session::controlFor(const abi::Function &function) const {
  // Schedules are undefined from T on. They stay at their start if the run has no length, and at
  // their end if the host steps past it.
  constexpr int64_t endless = int64_t{1} << 53;
  const int64_t length = progress.total_steps ? progress.total_steps : endless;
  return {.seed = progress.seed,
          .step = progress.step,
          .totalSteps = std::max(length, progress.step + 1),
          .stepsPerEpoch = progress.steps_per_epoch,
          .part = 0,
          .sample = 0,
          .boundRows = function.batch,
          .firstRow = 0,
          .validRows = function.batch,
          .rowOffset = 0,
          .rateScale = static_cast<float>(progress.rate_scale)};
}

const char *Session::attempt(const abi::Function &function, const abi::Control &control,
                             const void *const *inputs) {
  device->bind(function, control, inputs);
  device->run(function, 0, function.commitPoint,
              kernelSeconds ? kernelSeconds + function.firstKernel : nullptr);
  for (const abi::Fault &fault : function.faults)
    if (scalar(fault.offset) != 0)
      return fault.message;
  return nullptr;
}

void Session::commit(const abi::Function &function) {
  device->run(function, function.commitPoint, function.kernels.count,
              kernelSeconds ? kernelSeconds + function.firstKernel : nullptr);
}

float Session::scalar(int64_t offset) {
  float value;
  memcpy(&value, device->view(abi::Workspace, {offset, sizeof value}), sizeof value);
  return value;
}

void Session::tally(const abi::Function &function, double weight, Report &report) {
  report.weight += weight;
  report.lossSum += weight * scalar(function.loss[0]);
  for (int64_t i = 0; i < function.metrics.count; ++i)
    report.metricSums[i] += weight * scalar(function.metrics[i]);
}

} // namespace tinyc::runtime
