/* continue_training FOLDER STEPS: goes on with a training that Python has exported.
 *
 * FOLDER has train.so and, for each of its inputs, the raw rows in train.INPUT.bin and
 * test.INPUT.bin, as sentences.py writes them. The new weights go to continued.safetensors. */

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <tinyc/runtime.h>
#include <unistd.h>

enum { most_inputs = 16 };

static void fail(const char *subject, const char *cause) {
  fprintf(stderr, "continue_training: %s: %s\n", subject, cause);
  exit(1);
}

static void check(tinyc_session *session, tinyc_status status) {
  if (status != TINYC_OK)
    fail("train.so", tinyc_message(session));
}

static tinyc_data map_rows(const tinyc_info *info, const char *split, const void **inputs) {
  int64_t rows = 0;
  for (int64_t i = 0; i < info->input_count; ++i) {
    char path[256];
    snprintf(path, sizeof path, "%s.%s.bin", split, info->inputs[i]->name);
    struct stat status;
    const int file = open(path, O_RDONLY);
    if (file < 0 || fstat(file, &status) != 0)
      fail(path, "cannot open it");
    inputs[i] = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (inputs[i] == MAP_FAILED)
      fail(path, "cannot read it");
    close(file);
    rows = i == 0 ? status.st_size / info->inputs[i]->bytes : rows;
    if (status.st_size != rows * info->inputs[i]->bytes)
      fail(path, "it does not have the same number of whole rows as the others");
  }
  return tinyc_rows(rows, inputs);
}

static void report(tinyc_session *session, const tinyc_info *info, const tinyc_data *test) {
  const tinyc_record *record = NULL;
  check(session, tinyc_evaluate(session, test, &record));
  printf("step %ld: loss %.4f", (long)record->step, record->loss);
  for (int64_t i = 0; i < info->metric_count; ++i)
    printf(", %s %.4f", info->metrics[i], record->metrics[i]);
  putchar('\n');
}

int main(int argc, char **argv) {
  const long steps = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
  if (steps < 1)
    fail("usage", "continue_training FOLDER STEPS");
  if (chdir(argv[1]) != 0)
    fail(argv[1], "cannot enter this folder");
  void *library = dlopen("./train.so", RTLD_NOW);
  const tinyc_entry_function entry =
      library ? (tinyc_entry_function)dlsym(library, TINYC_ENTRY_SYMBOL) : NULL;
  if (!entry)
    fail(argv[1], dlerror());
  const tinyc_info *info = tinyc_describe(entry());
  if (info->input_count > most_inputs)
    fail("train.so", "it has too many inputs");

  const void *train_inputs[most_inputs], *test_inputs[most_inputs];
  const tinyc_data train = map_rows(info, "train", train_inputs);
  const tinyc_data test = map_rows(info, "test", test_inputs);
  char message[TINYC_MESSAGE_BYTES];
  tinyc_session *session = NULL;
  if (tinyc_create(entry(), NULL, &session, message, sizeof message) != TINYC_OK)
    fail("train.so", message);

  report(session, info, &test);
  const tinyc_run run = {.size = sizeof run, .steps = steps};
  check(session, tinyc_bind_training(session, &train));
  check(session, tinyc_realize(session, &run));
  report(session, info, &test);
  check(session, tinyc_save(session, "continued.safetensors", NULL));
  tinyc_destroy(session);
  return 0;
}
