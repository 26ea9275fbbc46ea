/* predict_one_row LIBRARY SECONDS: times one-row predictions through the C interface, and prints
 * the median as JSON. */

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <tinyc/runtime.h>

enum { CALLS_PER_ROUND = 1000, MAX_ROUNDS = 4096, MAX_TENSORS = 16 };

static void fail(const char *message) {
  fprintf(stderr, "predict_one_row: %s\n", message);
  exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int ascending(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

/* Room for one row of each tensor. Bytes get arbitrary values; zeros are valid for all others. */
static void allocate(void **rows, const tinyc_tensor *const *tensors, int64_t count) {
  if (count > MAX_TENSORS)
    fail("the model has too many inputs or outputs");
  for (int64_t i = 0; i < count; ++i) {
    unsigned char *row = calloc((size_t)tensors[i]->bytes, 1);
    if (!row)
      fail("out of memory");
    for (int64_t j = 0; tensors[i]->dtype == TINYC_U8 && j < tensors[i]->bytes; ++j)
      row[j] = (unsigned char)(37 * j);
    rows[i] = row;
  }
}

int main(int argc, char **argv) {
  if (argc != 3)
    fail("usage: predict_one_row LIBRARY SECONDS");
  void *library = dlopen(argv[1], RTLD_NOW);
  void *entry = library ? dlsym(library, TINYC_ENTRY_SYMBOL) : NULL;
  if (!entry)
    fail(dlerror());
  const tinyc_model *model = ((tinyc_entry_function)entry)();
  const tinyc_info *info = tinyc_describe(model);

  char message[TINYC_MESSAGE_BYTES];
  tinyc_session *session;
  if (tinyc_create(model, NULL, &session, message, sizeof message))
    fail(message);
  static void *inputs[MAX_TENSORS], *outputs[MAX_TENSORS];
  allocate(inputs, info->inputs, info->input_count);
  allocate(outputs, info->outputs, info->output_count);
  tinyc_data row = tinyc_rows(1, (const void *const *)inputs);

  static double seconds[MAX_ROUNDS];
  size_t rounds = 0;
  double deadline = now() + strtod(argv[2], NULL);
  do {
    double start = now();
    for (int call = 0; call < CALLS_PER_ROUND; ++call)
      if (tinyc_predict(session, &row, outputs))
        fail(tinyc_message(session));
    seconds[rounds++] = now() - start;
  } while (rounds < MAX_ROUNDS && now() < deadline);
  qsort(seconds, rounds, sizeof *seconds, ascending);
  printf("{\"step_ms\": %g}\n", 1e3 * seconds[rounds / 2] / CALLS_PER_ROUND);
  tinyc_destroy(session);
  return 0;
}
