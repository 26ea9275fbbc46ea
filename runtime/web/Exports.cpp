// What session.mjs calls. An instance of the module holds one session. The calls take only numbers
// and pointers, so that JavaScript needs to know no struct.

#include "runtime/web/MemoryFile.h"
#include "tinyc/runtime.h"

#define TINYC_EXPORT(name) [[clang::export_name(#name)]] auto name

extern "C" const tinyc_model *tinyc_entry();

/// Gives nonzero to end a run.
extern "C" [[clang::import_module("tinyc"), clang::import_name("report")]] int
tinyc_web_report(tinyc_event event, double step, double loss, const double *metrics,
                 const double *rates, double rows, double milliseconds);

// Metrics' formulas take these from JavaScript, which spares a module the C library's tables.
extern "C" {
[[clang::import_module("Math"), clang::import_name("exp")]] double tinyc_web_exp(double);
[[clang::import_module("Math"), clang::import_name("log")]] double tinyc_web_log(double);
[[clang::import_module("Math"), clang::import_name("pow")]] double tinyc_web_pow(double, double);
double exp(double x) { return tinyc_web_exp(x); }
double log(double x) { return tinyc_web_log(x); }
double pow(double x, double y) { return x == 1 ? 1 : tinyc_web_pow(x, y); }
}

namespace tinyc::web {
namespace {

tinyc_session *session = nullptr;
char creationMessage[TINYC_MESSAGE_BYTES];
const char *note = "";

int report(void *, const tinyc_record *record) {
  return tinyc_web_report(record->event, static_cast<double>(record->step), record->loss,
                          record->metrics, record->rates, static_cast<double>(record->rows),
                          record->milliseconds);
}

tinyc_status reportUnless(tinyc_status status, const tinyc_record *record) {
  if (status == TINYC_OK)
    report(nullptr, record);
  return status;
}

using runtime::memoryFile;

} // namespace

TINYC_EXPORT(allocate)(size_t bytes) { return malloc(bytes); }
TINYC_EXPORT(release)(void *memory) { free(memory); }

TINYC_EXPORT(create)(int64_t seed) {
  const tinyc_options options{.size = sizeof options, .seed = seed};
  return tinyc_create(tinyc_entry(), &options, &session, creationMessage, sizeof creationMessage);
}

TINYC_EXPORT(message)() { return session ? tinyc_message(session) : creationMessage; }
TINYC_EXPORT(steps)() { return tinyc_get_progress(session)->step; }
TINYC_EXPORT(setTotalSteps)(int64_t steps) { return tinyc_set_total_steps(session, steps); }
TINYC_EXPORT(setRateScale)(double scale) { return tinyc_set_rate_scale(session, scale); }

TINYC_EXPORT(useVariant)(int number) {
  const tinyc_model *variant = tinyc_entry();
  for (; number > 0; --number)
    variant = variant->next_variant;
  return tinyc_use_variant(session, variant);
}

/// Null inputs stand for no data. The rows are bound only during the call.
TINYC_EXPORT(realize)(int64_t rows, const void *const *inputs, int64_t evalRows,
                      const void *const *evalInputs, int64_t steps, int64_t epochs,
                      int64_t stopAfter, int64_t evalEvery) {
  const tinyc_data training = tinyc_rows(rows, inputs),
                   evaluation = tinyc_rows(evalRows, evalInputs);
  const tinyc_run run{.size = sizeof run,
                      .steps = steps,
                      .epochs = epochs,
                      .stop_after = stopAfter,
                      .eval_every = evalEvery,
                      .on_record = report};
  tinyc_status status = inputs ? tinyc_bind_training(session, &training) : TINYC_OK;
  status = status || !evalInputs ? status : tinyc_bind_evaluation(session, &evaluation);
  status = status ? status : tinyc_realize(session, &run);
  if (inputs)
    tinyc_bind_training(session, nullptr);
  if (evalInputs)
    tinyc_bind_evaluation(session, nullptr);
  return status;
}

TINYC_EXPORT(initializeFromData)(int64_t rows, const void *const *inputs) {
  const tinyc_data data = tinyc_rows(rows, inputs);
  return tinyc_initialize_from_data(session, &data);
}

TINYC_EXPORT(step)(const void *const *inputs) {
  const tinyc_record *record = nullptr;
  const tinyc_status status = tinyc_step(session, inputs, &record);
  return reportUnless(status, record);
}

TINYC_EXPORT(evaluate)(int64_t rows, const void *const *inputs) {
  const tinyc_data data = tinyc_rows(rows, inputs);
  const tinyc_record *record = nullptr;
  const tinyc_status status = tinyc_evaluate(session, inputs ? &data : nullptr, &record);
  return reportUnless(status, record);
}

TINYC_EXPORT(predict)(int64_t rows, const void *const *inputs, void *const *outputs) {
  const tinyc_data data = tinyc_rows(rows, inputs);
  return tinyc_predict(session, inputs ? &data : nullptr, outputs);
}

TINYC_EXPORT(read)(const char *name, void *values, size_t bytes) {
  return tinyc_read(session, name, values, bytes);
}
TINYC_EXPORT(write)(const char *name, const void *values, size_t bytes) {
  return tinyc_write(session, name, values, bytes);
}

/// Gives the file that many bytes, or null if memory ran out.
TINYC_EXPORT(resizeFile)(size_t bytes)->char * {
  runtime::Buffer<char> fresh;
  memoryFile().swap(fresh);
  if (!memoryFile().resize(int64_t{bytes} + 1))
    return nullptr;
  memoryFile().truncate(bytes);
  return memoryFile().data();
}
TINYC_EXPORT(fileStart)() { return memoryFile().data(); }
TINYC_EXPORT(fileBytes)() { return static_cast<size_t>(memoryFile().size()); }
TINYC_EXPORT(fileNote)() { return note; }

// Messages start with the path.
TINYC_EXPORT(save)(const char *text) { return tinyc_save(session, "the weights", text); }
TINYC_EXPORT(load)() { return tinyc_load(session, "the weights", &note); }
TINYC_EXPORT(checkpoint)(const char *text) {
  return tinyc_checkpoint(session, "the checkpoint", text);
}
TINYC_EXPORT(resume)() { return tinyc_resume(session, "the checkpoint", &note); }

} // namespace tinyc::web
