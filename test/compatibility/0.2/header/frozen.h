/* The model frozen, compiled by tinyc 0.2.0. Compiling it again replaces this file.
 * First comes what is particular to the model, then the interface of every model. */

#ifndef FROZEN_TINYC_H
#define FROZEN_TINYC_H

/* The rows of a `tinyc_step`, and of one pass of evaluation or prediction. */
#define FROZEN_STEP_ROWS 8
#define FROZEN_EVAL_BATCH 5

/* Enough for `tinyc_options.arena` on any processor, in one process. */
#define FROZEN_ARENA_BYTES(threads) (29952ULL + 0ULL * (threads))

/* The length of a list of `inputs`, then each one's place in it and its number of elements. */
#define FROZEN_INPUTS 3
/* "signal": float[2][4] per row */
#define FROZEN_INPUT_SIGNAL 0
#define FROZEN_INPUT_SIGNAL_ELEMENTS 8
/* "kind": int32_t per row */
#define FROZEN_INPUT_KIND 1
#define FROZEN_INPUT_KIND_ELEMENTS 1
/* "label": int64_t per row */
#define FROZEN_INPUT_LABEL 2
#define FROZEN_INPUT_LABEL_ELEMENTS 1

/* The length of a list of `outputs`, then each one's place in it and its number of elements. */
#define FROZEN_OUTPUTS 1
/* "scores": float[1][3] per row */
#define FROZEN_OUTPUT_SCORES 0
#define FROZEN_OUTPUT_SCORES_ELEMENTS 3

/* The length of `tinyc_record.metrics`, then each one's place in it. */
#define FROZEN_METRICS 1
/* "accuracy" */
#define FROZEN_METRIC_ACCURACY 0

#ifdef __cplusplus
extern "C"
#endif
/* What `tinyc_describe` and `tinyc_create` take. It is the library's own. */
const struct tinyc_model *frozen_model(void);

#endif

/* The C99 interface of every library that tinyc makes.
 *
 * A library has one entry point, which gives its `tinyc_model`. Every function below is inline and
 * calls through that model's table, so libraries from different tinyc versions share a process.
 *
 * Ownership: a pointer passed to a call stays the caller's and is used only during that call,
 * unless its comment says otherwise. A session serves one thread at a time; different sessions
 * are independent. A callback runs on the thread that made the call, and must return to it: no
 * exception or `longjmp` may cross the library. Tensors are dense and row-major, with PyTorch's
 * shapes.
 *
 * Growth: each struct starts with its size and only ever gains fields at its end, so a host and a
 * library may come from different versions. Zero a struct that you pass in, then set `size`. A
 * field that is zero, or lies beyond `size`, asks for the default; a library refuses only a nonzero
 * field that it does not know. A struct that the library gives may be longer or shorter than yours:
 * never copy one whole, and ask `TINYC_HAS` before reading a field that is marked as added later.
 * Enumerations gain values at their end, so expect unknown ones. A callback gets a new
 * `tinyc_event` or `tinyc_reduction` only if its host asks for it. The lengths of a message and of
 * the list of slots never change.
 */

#ifndef TINYC_RUNTIME_H
#define TINYC_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN: this is C, with C's idioms and names. */
#ifdef __cplusplus
extern "C" {
/* C++ would otherwise allow no values but those that fit the bits of today's. */
#define TINYC_MAY_GROW : int
#else
#define TINYC_MAY_GROW
#endif

/* Changes only when old hosts can no longer use new libraries. */
#define TINYC_ABI_VERSION 1

/* What every shared library exports for `dlsym`: a `tinyc_entry_function`. */
#define TINYC_ENTRY_SYMBOL "tinyc_entry"

/* Whether the struct at `pointer` is long enough to have `field`. */
#define TINYC_HAS(pointer, field)                                                                  \
  ((size_t)((const char *)(&(pointer)->field + 1) - (const char *)(pointer)) <= (pointer)->size)

/* Holds any message in full. */
#define TINYC_MESSAGE_BYTES 1024

typedef enum tinyc_status TINYC_MAY_GROW {
  TINYC_OK = 0,
  /* A bad argument, or a call that this model or this moment does not allow. */
  TINYC_ERROR_ARGUMENT = 1,
  /* The processor, the GPU or its driver lacks what the library needs, or the ABI versions differ.
   */
  TINYC_ERROR_UNSUPPORTED = 2,
  /* Memory or threads ran out. */
  TINYC_ERROR_RESOURCES = 3,
  /* An index out of range, too few rows, or a failed `pull`. */
  TINYC_ERROR_DATA = 4,
  /* The loss, a prediction, or state about to be saved, is NaN or infinite. */
  TINYC_ERROR_NOT_FINITE = 5,
  /* A file cannot be read or written, is damaged, or belongs to another model. */
  TINYC_ERROR_FILE = 6,
  /* The GPU or its driver failed, or its memory ran out under an open session. The session's state
   * is lost, and it can only be destroyed. */
  TINYC_ERROR_DEVICE = 7,
  /* Another rank failed, or the ranks disagree. All of them return, with their state intact. */
  TINYC_ERROR_RANKS = 8,
  /* A function of `tinyc_collectives` failed. The session's state is lost, as with a GPU's. */
  TINYC_ERROR_COLLECTIVES = 9
} tinyc_status;

/* ---- What a model is. All of it is constant, and lives as long as the library is loaded. ---- */

/* A TINYC_BOOL is a byte that holds 0 or 1. */
typedef enum tinyc_dtype TINYC_MAY_GROW {
  TINYC_F32,
  TINYC_I64,
  TINYC_I32,
  TINYC_U8,
  TINYC_BOOL
} tinyc_dtype;

typedef enum tinyc_role TINYC_MAY_GROW {
  TINYC_INPUT,
  TINYC_OUTPUT,
  TINYC_PARAMETER,
  /* Saved with the parameters but not trained, like running statistics. */
  TINYC_BUFFER,
  /* `<parameter>/<slot>` */
  TINYC_OPTIMIZER_STATE,
  /* `<parameter>/grad`, in a library compiled with --keep-grads. */
  TINYC_GRADIENT,
  /* `<parameter>/sum`: the gradients of a step's accumulated batches; or a count of their targets.
   */
  TINYC_ACCUMULATOR
} tinyc_role;

typedef enum tinyc_prediction TINYC_MAY_GROW {
  TINYC_NO_CLASSES,
  /* One per class, whose softmax gives the probabilities. Log-probabilities are logits too. */
  TINYC_LOGITS,
  TINYC_PROBABILITIES,
  /* One for two classes, whose sigmoid is the probability of class 1. */
  TINYC_BINARY_LOGIT,
  TINYC_BINARY_PROBABILITY,
  TINYC_CLASS_NUMBER
} tinyc_prediction;

typedef struct tinyc_tensor {
  size_t size;
  const char *name;
  tinyc_role role;
  tinyc_dtype dtype;
  /* An input's shape is that of one row. An output's is that of one row's share, with its first
   * axis kept: `rows` rows give `[rows * shape[0], shape[1], ...]`. */
  int64_t rank;
  const int64_t *shape;
  /* The bytes of `shape`. */
  int64_t bytes;
  /* Nonzero for inputs, and for outputs that depend on one. Other outputs are written once. */
  int32_t per_row;
  /* For an input, the `tinyc_use` bits of the calls that read it. */
  uint32_t uses;

  /* Added later. For an input that a loss or a metric takes as labels, and for an output that
   * predicts them, the number of classes; otherwise 0. */
  int64_t classes;
  /* For such an output: what it holds, the axis of `shape` along which it scores the classes, and
   * the input that has the labels. The last two are -1 where there is none. */
  tinyc_prediction prediction;
  int64_t class_axis, label_input;
} tinyc_tensor;

typedef enum tinyc_use TINYC_MAY_GROW {
  TINYC_USE_TRAIN = 1,
  TINYC_USE_EVALUATE = 2,
  TINYC_USE_PREDICT = 4
} tinyc_use;

typedef struct tinyc_kernel {
  size_t size;
  const char *name;
  /* "init", "count", "step", "update", "evaluate", "predict" or "moments". */
  const char *function;
  /* The model's nodes that it computes. */
  const char *nodes;
  /* Per call: parallel tasks, arithmetic performed, and memory read and written. An all-reduce is
   * listed after its function's kernels, with no tasks and the bytes that it sums. */
  int64_t tasks, flops, bytes;
} tinyc_kernel;

typedef enum tinyc_sampler TINYC_MAY_GROW {
  TINYC_SHUFFLE,
  TINYC_SEQUENTIAL,
  TINYC_RANDOM
} tinyc_sampler;

/* `eval_every` for an evaluation after each epoch. */
#define TINYC_EVERY_EPOCH (-1)

typedef struct tinyc_info {
  size_t size;
  const char *name;
  const char *compiler_version;
  /* "cpu", "vulkan" or "cuda". */
  const char *target;
  /* The architecture that runs on this processor, and all that the library holds, with commas. */
  const char *arch, *archs;

  int64_t input_count, output_count, state_count, metric_count, kernel_count;
  const tinyc_tensor *const *inputs;
  const tinyc_tensor *const *outputs;
  const tinyc_tensor *const *state;
  const char *const *metrics;
  const tinyc_kernel *const *kernels;

  /* The `tinyc_use` bits of what the model can do. */
  uint32_t uses;
  int32_t keeps_gradients;

  /* The recipe. A step takes `batch * accumulate` rows on each rank. What the model does not state
   * is 0. */
  int64_t batch, accumulate, eval_batch;
  int64_t steps, epochs, eval_every, ranks, optimizer_groups;
  tinyc_sampler sampler;

  /* The products and convolutions of a whole training step, as the model writes them. */
  int64_t step_flops;
  /* A session's arena takes `arena_bytes + threads * arena_bytes_per_thread`. Of that,
   * `state_bytes` last from step to step. */
  int64_t arena_bytes, arena_bytes_per_thread, state_bytes;

  /* The bytes that a step sums over the ranks. */
  int64_t all_reduce_bytes;
  /* The model as it runs on several ranks, with other kernels and another arena. NULL if that is
   * this one, or if it trains only in one process. */
  const struct tinyc_info *distributed;

  /* Added later. NULL unless the library holds weights; then the note of their file, or "". */
  const char *weights_note;
} tinyc_info;

/* ---- What calls take and give. ---- */

typedef enum tinyc_device_kind TINYC_MAY_GROW {
  TINYC_DISCRETE_GPU,
  TINYC_INTEGRATED_GPU,
  TINYC_OTHER_DEVICE,
  /* A driver that runs on the CPU. */
  TINYC_SOFTWARE_DEVICE
} tinyc_device_kind;

typedef struct tinyc_device {
  size_t size;
  /* From 0, in the driver's order. */
  int64_t number;
  tinyc_device_kind kind;
  int32_t is_default;
  int64_t memory_bytes;
  char name[256];
  /* Why it cannot run the model; empty if it can. */
  char problem[256];
} tinyc_device;

typedef void (*tinyc_device_function)(void *user, const tinyc_device *device);

/* For `tinyc_options.device`. */
#define TINYC_DEVICE(number) ((number) + 1)

/* Sums of `float` and of `double`, and maxima of `int64_t`. */
typedef enum tinyc_reduction TINYC_MAY_GROW {
  TINYC_SUM_F32,
  TINYC_SUM_F64,
  TINYC_MAX_I64
} tinyc_reduction;

/* How many all-reduces a session may have under way. */
#define TINYC_COLLECTIVE_SLOTS 32

/* How a session reaches the other processes that train with it; tinyc/mpi.h makes one from an MPI
 * communicator. Each session needs its own.
 *
 * `tinyc_realize`, `tinyc_step`, `tinyc_evaluate` and `tinyc_initialize_from_data` then become
 * collective: every rank makes the same call, binds all the rows, and reads only its share of them.
 * If one rank fails, all do. Only after TINYC_ERROR_DEVICE or TINYC_ERROR_COLLECTIVES may the
 * others still be waiting, and the host must end them first of all. `tinyc_destroy` may wait until
 * they have called it too, or have ended. All other calls concern one rank.
 *
 * The functions run on the thread that called the session, in its floating-point mode, and cannot
 * call it. They return 0 for success. */
typedef struct tinyc_collectives {
  size_t size;
  int64_t rank, ranks;
  /* The same among the ranks on this machine, which share its GPUs and `local_cores` cores.
   * Default: this is the only one, and the cores are those that this process may use. */
  int64_t local_rank, local_ranks, local_cores;
  /* Begins to combine every rank's `count` values, at most 2^30, into every rank's `target`, which
   * must get the same bits on all. The arrays do not overlap, and stay as they are until `wait`.
   * All ranks start the same all-reduces in the same order. `slot` is one that is not in use. */
  int (*start)(void *user, int64_t slot, tinyc_reduction reduction, const void *source,
               void *target, int64_t count);
  /* Returns once the all-reduce in `slot` is complete. May be NULL if `start` completes it. */
  int (*wait)(void *user, int64_t slot);
  /* Moves messages along, without waiting. It is called between kernels while an all-reduce is
   * under way, and also with none while a GPU waits for other ranks' GPUs. May be NULL. */
  int (*advance)(void *user);
  /* What a function's nonzero result means, in text that lasts until the next call. May be NULL. */
  const char *(*explain)(void *user, int result);
  void *user;
} tinyc_collectives;

typedef struct tinyc_options {
  size_t size;
  int64_t seed;
  /* Counting the caller's. Default: the cores that this process may use, or its share of them. */
  int64_t threads;
  /* Memory of any alignment for the session's tensors, which the caller keeps and frees after the
   * session. Default: the session maps its own. */
  void *arena;
  size_t arena_bytes;
  /* `TINYC_DEVICE(number)`, for a GPU library, which starts no threads and ignores `arena`.
   * Default: the first device of the best kind that can run the model, discrete before integrated
   * and software last; a machine's ranks take those in turn. */
  int64_t device;
  /* Copied; its `user` must outlast the session. Default: this process trains alone. */
  const tinyc_collectives *collectives;
} tinyc_options;

typedef struct tinyc_request {
  size_t size;
  /* Nonzero: any `rows` rows that the host's own sampler picks for batch `part` of the update
   * made after `step` updates; a sequential sampler would start at `first_row`. Zero: exactly the
   * rows from `first_row` on, without augmentation. Of a step's batches, rank r of R is asked for
   * the parts r, r + R and so on. */
  int32_t training;
  int64_t step, part;
  int64_t first_row, rows;
} tinyc_request;

/* Sets `inputs[i]` to the requested rows of input i, which the host keeps valid until the next
 * pull from the same data or the end of the call. Nonzero fails that call with TINYC_ERROR_DATA. */
typedef int (*tinyc_pull_function)(void *user, const tinyc_request *request, const void **inputs);

/* Rows in memory, or a callback that supplies them a batch at a time. */
typedef struct tinyc_data {
  size_t size;
  /* For pulled training data, 0 means a stream without epochs. */
  int64_t rows;
  /* One pointer per input of the model, aligned to its element; NULL for an input that the call
   * does not read. */
  const void *const *inputs;
  /* Used if set, in place of `inputs`. */
  tinyc_pull_function pull;
  void *user;
} tinyc_data;

typedef enum tinyc_event TINYC_MAY_GROW { TINYC_EVENT_TRAIN, TINYC_EVENT_EVAL } tinyc_event;

/* The session's own, valid until its next record of the same event. */
typedef struct tinyc_record {
  size_t size;
  tinyc_event event;
  /* In `tinyc_realize`, nonzero if an evaluation comes before the next step. */
  int32_t evaluation_follows;
  /* Finished updates. A training record's values are from before the last of them. */
  int64_t step;
  double loss;
  /* `metric_count` values. */
  const double *metrics;
  /* `optimizer_groups` values; NULL for an evaluation. */
  const double *rates;
  /* Of all ranks, as the loss and the metrics are. */
  int64_t rows;
  /* The whole step or evaluation, and the part of it spent in `pull`. */
  double milliseconds, pull_milliseconds;
  /* The part spent in the functions of `tinyc_collectives`. */
  double collective_milliseconds;
} tinyc_record;

/* Returns nonzero to end the run on every rank, which then gives TINYC_OK. It may make any call on
 * the session but `tinyc_realize` and `tinyc_destroy`. */
typedef int (*tinyc_record_function)(void *user, const tinyc_record *record);

typedef struct tinyc_run {
  size_t size;
  /* The run's length T; give at most one. Default: the session's T, else the recipe's. */
  int64_t steps, epochs;
  /* Returns once this many steps are done in all, T unchanged. */
  int64_t stop_after;
  /* Steps, or TINYC_EVERY_EPOCH. Default: the recipe's. */
  int64_t eval_every;
  /* Skips evaluations before this step, except the one after the last step. */
  int64_t eval_from;
  tinyc_record_function on_record;
  void *user;
  /* `losses[t]` gets the loss of the update made after t updates, for t < `loss_capacity`. */
  float *losses;
  int64_t loss_capacity;
  /* Lets a GPU run a few steps ahead of `on_record`, except at multiples of this step count, before
   * an evaluation and at the end. While it is ahead, `on_record` cannot call the session, and after
   * asking to end it still gets the records of the steps that have begun. Several ranks pause even
   * without `on_record`. Default: 1. */
  int64_t pause_every;
} tinyc_run;

/* The session's own, and kept current until it is destroyed. */
typedef struct tinyc_progress {
  size_t size;
  int64_t seed, threads;
  /* Finished updates. */
  int64_t step;
  /* T, or 0 until it is set, resumed, or settled by a step or a run. */
  int64_t total_steps;
  int64_t steps_per_epoch;
  double rate_scale;
  /* The latest records, or NULL. */
  const tinyc_record *last_train, *last_eval;
  /* The GPU's name, or NULL on the CPU. */
  const char *device;
  int64_t rank, ranks;
  /* What the session runs: what `tinyc_describe` gives, or its `distributed`. */
  const tinyc_info *info;
} tinyc_progress;

typedef enum tinyc_load_flag TINYC_MAY_GROW { TINYC_LOAD_PARTIAL = 1 } tinyc_load_flag;

/* The session's own, valid until it next reads a file. */
typedef struct tinyc_loaded {
  size_t size;
  /* One per file. */
  const char *const *notes;
  /* One line: how much was loaded, under which prefixes, and the first of what was skipped. */
  const char *summary;
  /* A line about each tensor that was skipped. */
  const char *skipped;
} tinyc_loaded;

/* ---- The table behind the calls. A host that cannot use inline C goes through it directly. ----
 */

typedef struct tinyc_api tinyc_api;

/* The library's own, like everything that it points to. */
typedef struct tinyc_model {
  size_t size;
  int64_t abi_version;
  const tinyc_api *api;

  /* Added later. The same model compiled for other shapes, or NULL. */
  const struct tinyc_model *next_variant;
} tinyc_model;

typedef const tinyc_model *(*tinyc_entry_function)(void);

/* Made only by `tinyc_create`; the rest of it is private. */
typedef struct tinyc_session {
  const tinyc_api *api;
} tinyc_session;

struct tinyc_api {
  size_t size;
  const tinyc_info *(*describe)(const tinyc_model *);
  tinyc_status (*create)(const tinyc_model *, int64_t abi_version, const tinyc_options *,
                         tinyc_session **, char *message, size_t message_bytes);
  void (*destroy)(tinyc_session *);
  const char *(*message)(const tinyc_session *);
  const tinyc_progress *(*progress)(const tinyc_session *);
  tinyc_status (*bind_training)(tinyc_session *, const tinyc_data *);
  tinyc_status (*bind_evaluation)(tinyc_session *, const tinyc_data *);
  tinyc_status (*set_total_steps)(tinyc_session *, int64_t);
  tinyc_status (*set_rate_scale)(tinyc_session *, double);
  tinyc_status (*realize)(tinyc_session *, const tinyc_run *);
  tinyc_status (*initialize_from_data)(tinyc_session *, const tinyc_data *);
  tinyc_status (*step)(tinyc_session *, const void *const *, const tinyc_record **);
  tinyc_status (*evaluate)(tinyc_session *, const tinyc_data *, const tinyc_record **);
  tinyc_status (*predict)(tinyc_session *, const tinyc_data *, void *const *);
  tinyc_status (*read)(tinyc_session *, const char *, void *, size_t);
  tinyc_status (*write)(tinyc_session *, const char *, const void *, size_t);
  tinyc_status (*load)(tinyc_session *, const char *, const char **);
  tinyc_status (*load_partial)(tinyc_session *, const char *, const char **, const char **);
  tinyc_status (*save)(tinyc_session *, const char *, const char *);
  tinyc_status (*save_gradients)(tinyc_session *, const char *);
  tinyc_status (*checkpoint)(tinyc_session *, const char *, const char *);
  tinyc_status (*resume)(tinyc_session *, const char *, const char **);
  tinyc_status (*profile)(tinyc_session *, double *);
  tinyc_status (*list_devices)(const tinyc_model *, tinyc_device_function, void *user,
                               char *message, size_t message_bytes);

  /* Added later. */
  tinyc_status (*load_files)(tinyc_session *, const char *const *, int64_t count, uint32_t flags,
                             const tinyc_loaded **);
  tinyc_status (*save_trained)(tinyc_session *, const char *, const char *);
  tinyc_status (*use_variant)(tinyc_session *, const tinyc_model *);
  tinyc_status (*step_in_variants)(tinyc_session *, const tinyc_model *const *,
                                   const void *const *const *, const tinyc_record **);
  tinyc_status (*evaluate_more)(tinyc_session *, const tinyc_data *, const tinyc_record **);
  tinyc_status (*set_step)(tinyc_session *, int64_t);
};

/* ---- The calls. ---- */

/* Works on any processor, and needs no session. */
static inline const tinyc_info *tinyc_describe(const tinyc_model *model) {
  return model->api->describe(model);
}

/* Loads a GPU library's driver and shows `visit` each device. A CPU library has none. On failure
 * `message`, which may be NULL, says why. */
static inline tinyc_status tinyc_list_devices(const tinyc_model *model, tinyc_device_function visit,
                                              void *user, char *message, size_t message_bytes) {
  return model->api->list_devices(model, visit, user, message, message_bytes);
}

/* Makes a session with freshly initialised state, for the caller to destroy. On failure
 * `*session` is NULL and `message` says why. `options` and `message` may be NULL. */
static inline tinyc_status tinyc_create(const tinyc_model *model, const tinyc_options *options,
                                        tinyc_session **session, char *message,
                                        size_t message_bytes) {
  return model->api->create(model, TINYC_ABI_VERSION, options, session, message, message_bytes);
}

/* Ends the session's threads and frees its memory. Accepts NULL. */
static inline void tinyc_destroy(tinyc_session *session) {
  if (session)
    session->api->destroy(session);
}

/* Why the latest failed call failed. The text is the session's, until its next failure. */
static inline const char *tinyc_message(const tinyc_session *session) {
  return session->api->message(session);
}

static inline const tinyc_progress *tinyc_get_progress(const tinyc_session *session) {
  return session->api->progress(session);
}

/* Rows held in memory. */
static inline tinyc_data tinyc_rows(int64_t rows, const void *const *inputs) {
  tinyc_data data = {sizeof(tinyc_data), rows, inputs, NULL, NULL};
  return data;
}

/* These copy `data` and its list of pointers, but not the rows, which the caller keeps valid while
 * they are bound. A GPU takes its own copy if it can, so bind rows again after changing them. NULL
 * unbinds. */
static inline tinyc_status tinyc_bind_training(tinyc_session *session, const tinyc_data *data) {
  return session->api->bind_training(session, data);
}
static inline tinyc_status tinyc_bind_evaluation(tinyc_session *session, const tinyc_data *data) {
  return session->api->bind_evaluation(session, data);
}

/* The run's length T, which schedules use. */
static inline tinyc_status tinyc_set_total_steps(tinyc_session *session, int64_t steps) {
  return session->api->set_total_steps(session, steps);
}

/* Multiplies every learning rate. */
static inline tinyc_status tinyc_set_rate_scale(tinyc_session *session, double scale) {
  return session->api->set_rate_scale(session, scale);
}

/* The whole run on the bound data, from the session's current step: data-dependent
 * initialisation, every step, and every evaluation if evaluation data is bound. A model without
 * inputs needs no data. `run` may be NULL. A failed step leaves the state of the step before. */
static inline tinyc_status tinyc_realize(tinyc_session *session, const tinyc_run *run) {
  return session->api->realize(session, run);
}

/* Sets each `whitening` weight that has not been set, written or loaded. NULL stands for the bound
 * training data. Such a model needs this before its first `tinyc_step`. */
static inline tinyc_status tinyc_initialize_from_data(tinyc_session *session,
                                                      const tinyc_data *data) {
  return session->api->initialize_from_data(session, data);
}

/* One update on this rank's `batch * accumulate` rows of each input or, if `inputs` is NULL, on the
 * run's next batch of the bound training data. `record` may be NULL. On failure the state is
 * unchanged. */
static inline tinyc_status tinyc_step(tinyc_session *session, const void *const *inputs,
                                      const tinyc_record **record) {
  return session->api->step(session, inputs, record);
}

/* Loss and metrics over every row. NULL stands for the bound evaluation data. */
static inline tinyc_status tinyc_evaluate(tinyc_session *session, const tinyc_data *data,
                                          const tinyc_record **record) {
  return session->api->evaluate(session, data, record);
}

/* Fills `outputs[i]`, unless it is NULL, with output i for every row: `bytes` per row, or `bytes`
 * in all if it is not `per_row`. `data` may be NULL if the outputs depend on no input.
 *
 * If a NaN or an infinity in a row turns its prediction into NaN, or into a class that is chosen
 * among NaNs, the call fills the outputs, names the first such row and gives
 * TINYC_ERROR_NOT_FINITE. Random numbers differ from call to call, and are the same for the n-th
 * call after a given step. */
static inline tinyc_status tinyc_predict(tinyc_session *session, const tinyc_data *data,
                                         void *const *outputs) {
  return session->api->predict(session, data, outputs);
}

/* Copy one of `tinyc_info.state` out or in. `bytes` must be the tensor's. */
static inline tinyc_status tinyc_read(tinyc_session *session, const char *name, void *values,
                                      size_t bytes) {
  return session->api->read(session, name, values, bytes);
}
static inline tinyc_status tinyc_write(tinyc_session *session, const char *name, const void *values,
                                       size_t bytes) {
  return session->api->write(session, name, values, bytes);
}

/* Files are safetensors. One is written whole or not at all, and never with state that is NaN or
 * infinite. A failed read changes nothing.
 *
 * A `note` is any UTF-8 text of the host's, such as the names of its classes. Reading the file
 * gives it back, or "" if there is none, in a copy that is the session's until it next reads a
 * file. `note` may always be NULL. */

/* Parameters and buffers, under PyTorch's names. */
static inline tinyc_status tinyc_save(tinyc_session *session, const char *path, const char *note) {
  return session->api->save(session, path, note);
}

/* `path` is a file, the `.json` index of several shards, or a folder with `model.safetensors` or
 * `model.safetensors.index.json`. Names may have wrappers' parts, such as `module.` and
 * `_orig_mod.`. A tied tensor may have any of its names, or several with equal values. */
static inline tinyc_status tinyc_load(tinyc_session *session, const char *path, const char **note) {
  return session->api->load(session, path, note);
}

/* Skips missing, extra and misshapen tensors, and matches names that differ by a prefix. It fails
 * if most of the file goes unused and most of the model stays unloaded. `skipped` may be NULL; it
 * gets a line about each, in text that lasts as the note does. */
static inline tinyc_status tinyc_load_partial(tinyc_session *session, const char *path,
                                              const char **note, const char **skipped) {
  return session->api->load_partial(session, path, note, skipped);
}

/* Added later: an older library gives TINYC_ERROR_UNSUPPORTED for the next two, with no message. */

/* Loads the files together, and the last that has a tensor gives it. Between them they must cover
 * the model, unless the `tinyc_load_flag` bits say TINYC_LOAD_PARTIAL. `loaded` may be NULL. */
static inline tinyc_status tinyc_load_files(tinyc_session *session, const char *const *paths,
                                            int64_t count, uint32_t flags,
                                            const tinyc_loaded **loaded) {
  if (!TINYC_HAS(session->api, load_files))
    return TINYC_ERROR_UNSUPPORTED;
  return session->api->load_files(session, paths, count, flags, loaded);
}

/* As `tinyc_save`, without the frozen tensors that are still as a base file gave them: any file but
 * one from this call. Keep the base, and give both to `tinyc_load_files`. */
static inline tinyc_status tinyc_save_trained(tinyc_session *session, const char *path,
                                              const char *note) {
  if (!TINYC_HAS(session->api, save_trained))
    return TINYC_ERROR_UNSUPPORTED;
  return session->api->save_trained(session, path, note);
}

/* The last step's gradients, under their parameters' names. Needs `keeps_gradients`. */
static inline tinyc_status tinyc_save_gradients(tinyc_session *session, const char *path) {
  return session->api->save_gradients(session, path);
}

/* All state, with the step, T, the seed and the rate scale. */
static inline tinyc_status tinyc_checkpoint(tinyc_session *session, const char *path,
                                            const char *note) {
  return session->api->checkpoint(session, path, note);
}
static inline tinyc_status tinyc_resume(tinyc_session *session, const char *path,
                                        const char **note) {
  return session->api->resume(session, path, note);
}

/* Added later. Goes on, with the same state and step, in the model or one of its variants. That may
 * also be in another library by the same tinyc, which must then stay loaded as long as the session.
 * It unbinds the data, and ends profiling. */
static inline tinyc_status tinyc_use_variant(tinyc_session *session, const tinyc_model *variant) {
  if (!TINYC_HAS(session->api, use_variant))
    return TINYC_ERROR_UNSUPPORTED;
  return session->api->use_variant(session, variant);
}

/* Added later, for one rank. As `tinyc_step`, where the `accumulate` batches differ in shape: batch
 * `part` is `inputs[part]`, and runs in `variants[part]`. The session stays in one of those. */
static inline tinyc_status tinyc_step_in_variants(tinyc_session *session,
                                                  const tinyc_model *const *variants,
                                                  const void *const *const *inputs,
                                                  const tinyc_record **record) {
  if (!TINYC_HAS(session->api, step_in_variants))
    return TINYC_ERROR_UNSUPPORTED;
  return session->api->step_in_variants(session, variants, inputs, record);
}

/* Added later, for one rank. Adds rows to the latest evaluation, which may have been made in
 * another variant. The record is that of all its rows. */
static inline tinyc_status tinyc_evaluate_more(tinyc_session *session, const tinyc_data *data,
                                               const tinyc_record **record) {
  if (!TINYC_HAS(session->api, evaluate_more))
    return TINYC_ERROR_UNSUPPORTED;
  return session->api->evaluate_more(session, data, record);
}

/* Added later. Sets the number of finished updates, for a host that brings an optimizer's state
 * from elsewhere. */
static inline tinyc_status tinyc_set_step(tinyc_session *session, int64_t step) {
  if (!TINYC_HAS(session->api, set_step))
    return TINYC_ERROR_UNSUPPORTED;
  return session->api->set_step(session, step);
}

/* From now on, adds the time that `kernels[i]` of `tinyc_progress.info` takes to `seconds[i]`. The
 * caller keeps the array valid until it passes NULL. */
static inline tinyc_status tinyc_profile(tinyc_session *session, double *seconds) {
  return session->api->profile(session, seconds);
}

#undef TINYC_MAY_GROW
#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
