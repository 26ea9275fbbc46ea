#include "runtime/session/Session.h"

#include <algorithm>

namespace tinyc::runtime {

Session::~Session() {
  if (device)
    device->release();
}

tinyc_status Session::allocate() {
  if (!training.pointers.resize(info.input_count) ||
      !evaluation.pointers.resize(info.input_count) || !pulled.resize(info.input_count) ||
      !held.resize(info.input_count) || !whitened.resize(program.whitenings.count) ||
      !isInBase.resize(info.state_count) || !isMissing.resize(info.state_count) ||
      !trainReport.allocate(TINYC_EVENT_TRAIN, info, program.step) ||
      !evalReport.allocate(TINYC_EVENT_EVAL, info, program.evaluate))
    return error.outOfMemory();
  progress.info = program.info;
  progress.last_train = progress.last_eval = nullptr;
  return TINYC_OK;
}

tinyc_status Session::open(const tinyc_options &given) {
  options = given;
  TINYC_TRY(program.backend->open(*origin, options, ranks, device, error));
  TINYC_TRY(allocate());

  progress.size = sizeof progress;
  progress.seed = options.seed;
  progress.threads = device->threads();
  progress.device = device->name();
  progress.steps_per_epoch = 1;
  progress.rate_scale = 1;
  progress.rank = ranks.own();
  progress.ranks = ranks.count();

  if (const abi::Function *init = program.init) {
    const char *results = nullptr;
    TINYC_TRY(queue(*init, controlFor(*init, 0), nullptr));
    TINYC_TRY(device->collect(*init, results));
    if (const char *fault = findFault(*init, results))
      return error.fail(TINYC_ERROR_DATA, "initialisation: %s", fault);
  }
  return startState(*this);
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
