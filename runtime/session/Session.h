// A session's data, and the calls on it. `tinyc/runtime.h` documents what the calls do.

#pragma once

#include "runtime/Device.h"
#include "runtime/session/Report.h"
#include "runtime/support/FloatMode.h"
#include "runtime/support/Text.h"

#include <initializer_list>

namespace tinyc::runtime {

/// Rows that stay with the session.
struct Binding {
  bool isBound = false;
  /// Its `inputs` point to `pointers`.
  tinyc_data data{};
  Buffer<const void *> pointers;
};

struct Session : tinyc_session {
  Session(const tinyc_api *table, const abi::Program &program, const Ranks &ranks)
      : tinyc_session{table}, origin(&program), program(program), info(*program.info),
        ranks(ranks) {}
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;
  ~Session();

  /// Opens the device, allocates all that steps will need, and initialises the state.
  tinyc_status open(const tinyc_options &given);
  /// Sizes the lists and the reports for `program`.
  tinyc_status allocate();

  /// The control block of a call made after `step` updates, on one whole batch of bound rows.
  abi::Control controlFor(const abi::Function &function, int64_t step) const;
  /// As `Device::queue`.
  tinyc_status queue(const abi::Function &function, const abi::Control &control,
                     const void *const *inputs);
  /// Whether a step after those in `progress` has begun.
  bool isAhead() const { return queuedCalls || postponed; }
  /// On all ranks together.
  int64_t rowsPerStep() const { return info.batch * info.accumulate * ranks.count(); }

  /// The variant in use, and copies of its tables.
  const abi::Program *origin;
  abi::Program program;
  tinyc_info info;
  tinyc_options options{};
  Ranks ranks;
  Device *device = nullptr;
  Error error;
  tinyc_progress progress{};

  Binding training, evaluation;
  Report trainReport, evalReport;
  /// Where a `pull` leaves its pointers.
  Buffer<const void *> pulled;
  /// A whole step's pulled rows, in a model that counts their targets first, and each input's
  /// place.
  Buffer<char> heldRows;
  Buffer<char *> held;
  /// The predictions made since the step changed, each of which draws other random numbers.
  int64_t predictions = 0, predictedStep = 0;
  /// Per whitening: whether its weight has been set.
  Buffer<bool> whitened;
  /// Whether state was written that the ranks have not compared yet.
  bool isStateNew = true;
  double *kernelSeconds = nullptr;
  /// Per piece of state: whether it is frozen and still as the library or a base file gave it, and
  /// whether it still has to be loaded.
  Buffer<bool> isInBase, isMissing;
  int64_t missingCount = 0;
  /// What the latest files had to tell the host, and the memory behind that.
  tinyc_loaded loaded{};
  Text loadedText;
  Buffer<const char *> loadedNotes;

  /// The calls that have been queued for the steps after those in `progress`, and why the next one
  /// could not be, which the host hears when its turn comes.
  int64_t queuedCalls = 0;
  tinyc_status postponed = TINYC_OK;

  /// That of the innermost call from the host.
  FloatMode *floatMode = nullptr;
  bool realizing = false, pulling = false;
};

// Agreement.cpp

/// Begins a collective call. It fails on all ranks if `status` is a failure on one, or if they
/// differ in their model, state, settings, data or the call's own `particulars`.
tinyc_status agree(Session &session, Ranks::Occasion call, tinyc_status status,
                   std::initializer_list<Ranks::Term> particulars = {});
/// Sets `isEnding` on all ranks if it is set on one.
tinyc_status agreeToEnd(Session &session, bool &isEnding);

// Data.cpp

tinyc_status bindTraining(Session &session, const tinyc_data *data);
tinyc_status bindEvaluation(Session &session, const tinyc_data *data);
/// Checks that `inputs` has what the function reads.
tinyc_status checkInputs(Session &session, const abi::Function &function,
                         const void *const *inputs);
/// Asks the host for rows, which arrive in `session.pulled`.
tinyc_status pull(Session &session, const abi::Function &function, const tinyc_data &data,
                  const tinyc_request &request, double &milliseconds);

/// Runs a function outside training on each batch of some rows:
///
///     for (DataPass pass(session, function, data, "prediction", Batches::All); pass.next(status);)
class DataPass {
public:
  /// Shared among R ranks, rank r takes the batches r, r + R and so on. Every row then has the
  /// neighbours that it would have in one process.
  enum class Batches : uint8_t { All, Shared };

  /// `data` may be null if the function reads no input. `purpose` names the pass in messages.
  DataPass(Session &session, const abi::Function &function, const tinyc_data *data,
           const char *purpose, Batches batches);

  /// Runs the next batch. Returns false at the end, or on failure.
  bool next(tinyc_status &status);

  /// Of all ranks.
  int64_t totalRows() const;

  /// The host's values of one input, for one row of the batch that ran last.
  const char *rowOf(int64_t input, int64_t row) const;

  /// Added to the session's seed.
  uint64_t salt = 0;
  /// The rows of the batch that ran last, and its scalar results.
  int64_t firstRow = 0, rows = 0;
  const char *results = nullptr;
  double pullMilliseconds = 0;

private:
  tinyc_status check();
  tinyc_status queueBatch();
  tinyc_status runBatch();

  Session &session;
  const abi::Function &function;
  const tinyc_data *data;
  const char *purpose;
  /// From the first row of one of this rank's batches to that of the next.
  int64_t stride;
  /// The first row of the next batch to queue.
  int64_t nextRow = 0;
};

// Step.cpp

tinyc_status checkTrains(Session &session);
tinyc_status step(Session &session, const void *const *inputs, const tinyc_record **record);
/// A step on the bound data, during which the device may begin up to `lead` steps after it.
tinyc_status stepAhead(Session &session, int64_t lead, const tinyc_record **record);

/// One of a step's batches, and the variant for its shape.
struct Part {
  const abi::Program *program;
  const void *const *inputs;
};
/// The session is in the first part's variant.
tinyc_status stepOnParts(Session &session, const Buffer<Part> &parts, const tinyc_record **record);

// Realize.cpp

/// Sets T from the run if it gives a length, or else from the recipe if T is not set yet.
tinyc_status settleLength(Session &session, const tinyc_run &run);
tinyc_status realize(Session &session, const tinyc_run &run);

// Inference.cpp

tinyc_status evaluate(Session &session, const tinyc_data *data, const tinyc_record **record);
tinyc_status evaluateMore(Session &session, const tinyc_data *data, const tinyc_record **record);
tinyc_status predict(Session &session, const tinyc_data *data, void *const *outputs);

// Whitening.cpp

tinyc_status initializeFromData(Session &session, const tinyc_data *data);

// Variants.cpp

enum class Moment : uint8_t { BetweenSteps, WithinStep };

/// `next` must outlast the session.
tinyc_status switchProgram(Session &session, const abi::Program &next, Moment moment);
/// Whether a step can pass from one to the other, between two of its batches.
bool canShareStep(const abi::Program &a, const abi::Program &b);

// State.cpp

/// Gives a fresh session the values that the library holds.
tinyc_status startState(Session &session);
tinyc_status checkLoaded(Session &session);
/// Copy `tinyc_info.state[index]` between the device's layout and a dense array of any alignment.
tinyc_status readState(Session &session, int64_t index, void *values);
tinyc_status writeState(Session &session, int64_t index, const void *values);
tinyc_status readByName(Session &session, const char *name, void *values, size_t bytes);
tinyc_status writeByName(Session &session, const char *name, const void *values, size_t bytes);

// Saving.cpp, Loading.cpp and Resuming.cpp

tinyc_status saveWeights(Session &session, const char *path, const char *note);
tinyc_status saveTrained(Session &session, const char *path, const char *note);
tinyc_status saveGradients(Session &session, const char *path);
tinyc_status saveCheckpoint(Session &session, const char *path, const char *note);
tinyc_status loadWeights(Session &session, const char *path, const char **note);
tinyc_status loadSomeWeights(Session &session, const char *path, const char **note,
                             const char **skipped);
tinyc_status loadFiles(Session &session, const char *const *paths, int64_t count, uint32_t flags,
                       const tinyc_loaded **loaded);
tinyc_status resume(Session &session, const char *path, const char **note);

} // namespace tinyc::runtime
