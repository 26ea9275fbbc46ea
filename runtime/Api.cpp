// The table behind `tinyc/runtime.h`: the border between the host and a session.

#include "runtime/platform/Processor.h"
#include "runtime/session/Checkpoint.h"
#include "runtime/session/Session.h"

#include <algorithm>
#include <float.h>
#include <stdio.h>

extern "C" const tinyc_api tinyc_runtime_api;

/// The C++ library would supply this.
extern "C" [[gnu::weak]] void __cxa_pure_virtual() { __builtin_trap(); }

namespace tinyc::runtime {
namespace {

/// Copies one of the host's structs, which may be older and shorter than ours, or newer and longer.
template <typename Struct>
tinyc_status adopt(const Struct *given, const char *name, Struct &copy, Error &error) {
  copy = {};
  if (!given)
    return TINYC_OK;
  const size_t size = given->size, known = std::min(size, sizeof copy);
  // A pointer's size, which is that of `size` alone, is a slip.
  if (size <= sizeof size || size % sizeof size != 0 || size > 4096)
    return error.fail(TINYC_ERROR_ARGUMENT, "%s.size is %zu; set it to sizeof(%s)", name, size,
                      name);
  const auto *bytes = reinterpret_cast<const char *>(given);
  if (std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; }))
    return error.fail(TINYC_ERROR_UNSUPPORTED, "%s sets a field that is newer than this library",
                      name);
  memcpy(&copy, given, known);
  return TINYC_OK;
}

/// Runs a call of the host's in our floating-point mode.
template <auto call, typename... Arguments>
tinyc_status enter(tinyc_session *handle, Arguments... arguments) {
  Session &session = *static_cast<Session *>(handle);
  if (session.pulling)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "a data callback cannot call its own session");
  // A step may have stopped halfway through its updates, which must not reach a file.
  TINYC_TRY(session.ranks.checkTable(session.error));
  if (session.isAhead())
    return session.error.fail(TINYC_ERROR_ARGUMENT, "the device is ahead of this record, so the "
                                                    "callback cannot call its own session");
  FloatMode mode;
  FloatMode *const outer = std::exchange(session.floatMode, &mode);
  const tinyc_status status = call(session, arguments...);
  session.floatMode = outer;
  return status;
}

/// A collective call that one rank refuses must still fail on the others.
enum class Scope : uint8_t { OneRank, AllRanks };

template <auto call, Scope scope = Scope::OneRank, typename... Arguments>
tinyc_status enterWithData(tinyc_session *handle, const tinyc_data *given, Arguments... arguments) {
  Session &session = *static_cast<Session *>(handle);
  tinyc_data data;
  if (const tinyc_status status = adopt(given, "tinyc_data", data, session.error))
    return scope == Scope::AllRanks ? session.ranks.meet(status, session.error) : status;
  return enter<call>(handle, given ? &data : nullptr, arguments...);
}

/// The best of the library's programs for this machine or, if none runs here, the least demanding.
/// A GPU library has only one.
const abi::Program &programOf(const tinyc_model *model) {
  const abi::List<abi::Program> &programs = static_cast<const abi::Library *>(model)->programs;
  for (const abi::Program &program : programs)
    if (canRun(program.archLevel))
      return program;
  return programs[programs.count - 1];
}

const abi::Program &programFor(const tinyc_model *model, const Ranks &ranks) {
  const abi::Program &program = programOf(model);
  return ranks.areSeveral() && program.distributed ? *program.distributed : program;
}

tinyc_status listDevices(const tinyc_model *model, tinyc_device_function visit, void *user,
                         char *message, size_t messageBytes) {
  const abi::Program &program = programOf(model);
  Buffer<tinyc_device> devices;
  Error error;
  const tinyc_status status = visit ? program.backend->list(program, devices, error)
                                    : error.fail(TINYC_ERROR_ARGUMENT, "the callback is NULL");
  if (message)
    snprintf(message, messageBytes, "%s", error.message());
  TINYC_TRY(status);
  for (const tinyc_device &device : devices)
    visit(user, &device);
  return TINYC_OK;
}

tinyc_status adoptOptions(int64_t abiVersion, const tinyc_options *given, tinyc_options &options,
                          Ranks &ranks, Error &error) {
  if (abiVersion != TINYC_ABI_VERSION)
    return error.fail(TINYC_ERROR_UNSUPPORTED,
                      "the host was built for version %jd of tinyc's interface, and this "
                      "library has version %d",
                      abiVersion, TINYC_ABI_VERSION);
  TINYC_TRY(adopt(given, "tinyc_options", options, error));
  tinyc_collectives table;
  TINYC_TRY(adopt(options.collectives, "tinyc_collectives", table, error));
  return options.collectives ? ranks.join(table, error) : TINYC_OK;
}

tinyc_status open(Session &session, const tinyc_options *options) { return session.open(*options); }

tinyc_status createSession(const tinyc_model *model, int64_t abiVersion, const tinyc_options *given,
                           tinyc_session **result, char *message, size_t messageBytes) {
  const auto report = [&](tinyc_status status, const char *text) {
    if (message)
      snprintf(message, messageBytes, "%s", text);
    return status;
  };
  if (!result)
    return report(TINYC_ERROR_ARGUMENT, "the place for the session is NULL");
  *result = nullptr;
  tinyc_options options;
  Ranks ranks;
  Error error;
  if (const tinyc_status status = adoptOptions(abiVersion, given, options, ranks, error))
    return report(status, error.message());
  auto *session = create<Session>(&tinyc_runtime_api, programFor(model, ranks), ranks);
  if (!session)
    return report(TINYC_ERROR_RESOURCES, "out of memory");
  const tinyc_status status = enter<open>(session, &options);
  report(status, session->error.message());
  if (status == TINYC_OK)
    *result = session;
  else
    destroy(session);
  return status;
}

tinyc_status findVariant(Session &session, const tinyc_model *variant, const abi::Program *&found) {
  if (!variant)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "the variant is NULL");
  // Only the public tables are the same in every release.
  const tinyc_info &info = *tinyc_describe(variant), &own = session.info;
  if (strcmp(info.compiler_version, own.compiler_version) != 0 || info.size != own.size ||
      strcmp(info.target, own.target) != 0 || strcmp(info.arch, own.arch) != 0)
    return session.error.fail(TINYC_ERROR_UNSUPPORTED,
                              "the variant was compiled by another tinyc, or for another target");
  found = &programFor(variant, session.ranks);
  return TINYC_OK;
}

tinyc_status useVariant(Session &session, const tinyc_model *variant) {
  const abi::Program *program = nullptr;
  TINYC_TRY(findVariant(session, variant, program));
  return switchProgram(session, *program, Moment::BetweenSteps);
}

tinyc_status stepInVariants(Session &session, const tinyc_model *const *variants,
                            const void *const *const *inputs, const tinyc_record **record) {
  if (!variants || !inputs)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "the variants or their inputs are NULL");
  TINYC_TRY(useVariant(session, variants[0]));
  TINYC_TRY(checkTrains(session));
  Buffer<Part> parts;
  if (!parts.resize(session.info.accumulate))
    return session.error.outOfMemory();
  for (int64_t i = 0; i < parts.size(); ++i) {
    TINYC_TRY(findVariant(session, variants[i], parts[i].program));
    parts[i].inputs = inputs[i];
  }
  return stepOnParts(session, parts, record);
}

tinyc_status setStep(Session &session, int64_t step) {
  if (step < 0 || step > checkpoint::lastStep)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "there is no step %jd", step);
  session.progress.step = step;
  return TINYC_OK;
}

tinyc_status setTotalSteps(Session &session, int64_t steps) {
  if (steps < 1)
    return session.error.fail(TINYC_ERROR_ARGUMENT, "a run needs at least 1 step, not %jd", steps);
  session.progress.total_steps = steps;
  return TINYC_OK;
}

tinyc_status setRateScale(Session &session, double scale) {
  if (!(scale >= 0 && scale <= FLT_MAX))
    return session.error.fail(TINYC_ERROR_ARGUMENT,
                              "the rate scale must be finite and not negative, and is %g", scale);
  session.progress.rate_scale = scale;
  return TINYC_OK;
}

tinyc_status realizeRun(Session &session, const tinyc_run *given) {
  tinyc_run run;
  if (const tinyc_status status = adopt(given, "tinyc_run", run, session.error))
    return session.ranks.meet(status, session.error);
  return realize(session, run);
}

tinyc_status profile(Session &session, double *seconds) {
  session.kernelSeconds = seconds;
  return TINYC_OK;
}

} // namespace
} // namespace tinyc::runtime

using namespace tinyc::runtime;

constinit const tinyc_api tinyc_runtime_api = {
    .size = sizeof(tinyc_api),
    .describe = [](const tinyc_model *model) { return programOf(model).info; },
    .create = createSession,
    .destroy = [](tinyc_session *session) { destroy(static_cast<Session *>(session)); },
    .message =
        [](const tinyc_session *session) {
          return static_cast<const Session *>(session)->error.message();
        },
    .progress =
        [](const tinyc_session *session) {
          return &static_cast<const Session *>(session)->progress;
        },
    .bind_training = enterWithData<bindTraining>,
    .bind_evaluation = enterWithData<bindEvaluation>,
    .set_total_steps = enter<setTotalSteps>,
    .set_rate_scale = enter<setRateScale>,
    .realize = enter<realizeRun>,
    .initialize_from_data = enterWithData<initializeFromData, Scope::AllRanks>,
    .step = enter<step>,
    .evaluate = enterWithData<evaluate, Scope::AllRanks>,
    .predict = enterWithData<predict>,
    .read = enter<readByName>,
    .write = enter<writeByName>,
    .load = enter<loadWeights>,
    .load_partial = enter<loadSomeWeights>,
    .save = enter<saveWeights>,
    .save_gradients = enter<saveGradients>,
    .checkpoint = enter<saveCheckpoint>,
    .resume = enter<resume>,
    .profile = enter<profile>,
    .list_devices = listDevices,
    .load_files = enter<loadFiles>,
    .save_trained = enter<saveTrained>,
    .use_variant = enter<useVariant>,
    .step_in_variants = enter<stepInVariants>,
    .evaluate_more = enterWithData<evaluateMore>,
    .set_step = enter<setStep>};
