/* two_models FOLDER: trains two statically linked models on one copy of MNIST or Fashion-MNIST.
 * FOLDER holds the four gzipped IDX files. */

#include "convnet.h"
#include "mlp.h"

#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

typedef struct {
  int64_t rows;
  uint8_t *images;
  int64_t *labels;
} Split;

static void fail(const char *subject, const char *cause) {
  fprintf(stderr, "two_models: %s: %s\n", subject, cause);
  exit(1);
}

/* The bytes of an IDX file that has `rank` axes, and `row_bytes` bytes in each of its rows. */
static uint8_t *read_idx(const char *folder, const char *split, const char *kind, int rank,
                         size_t row_bytes, int64_t *rows) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s-%s-idx%d-ubyte.gz", folder, split, kind, rank);
  gzFile file = gzopen(path, "rb");
  if (!file)
    fail(path, "cannot open it");
  uint8_t header[16];
  if (!gzfread(header, 4 + 4 * (size_t)rank, 1, file) || header[2] != 8 || header[3] != rank)
    fail(path, "not an IDX file of bytes");
  *rows = (int64_t)header[4] << 24 | header[5] << 16 | header[6] << 8 | header[7];
  uint8_t *bytes = malloc((size_t)*rows * row_bytes);
  if (!bytes || !gzfread(bytes, (size_t)*rows * row_bytes, 1, file) || gzgetc(file) != -1)
    fail(path, "its rows are not those of MNIST");
  gzclose(file);
  return bytes;
}

static Split read_split(const char *folder, const char *name) {
  Split split;
  int64_t label_rows = 0;
  split.images = read_idx(folder, name, "images", 3, MLP_INPUT_IMAGE_ELEMENTS, &split.rows);
  uint8_t *labels = read_idx(folder, name, "labels", 1, 1, &label_rows);
  if (label_rows != split.rows)
    fail(name, "the numbers of images and labels differ");
  split.labels = malloc((size_t)split.rows * sizeof *split.labels);
  if (!split.labels)
    fail(name, "out of memory");
  for (int64_t row = 0; row < split.rows; ++row)
    split.labels[row] = labels[row];
  free(labels);
  return split;
}

static int print_evaluation(void *name, const tinyc_record *record) {
  if (record->event == TINYC_EVENT_EVAL)
    printf("%s: step %lld, loss %.3f, accuracy %.3f\n", (const char *)name, (long long)record->step,
           record->loss, record->metrics[MLP_METRIC_ACCURACY]);
  return 0;
}

/* Both models take an image and a label, and report their accuracy. */
static void train(const tinyc_model *model, Split training, Split test) {
  const tinyc_info *info = tinyc_describe(model);
  tinyc_session *session = NULL;
  char message[TINYC_MESSAGE_BYTES];
  if (tinyc_create(model, NULL, &session, message, sizeof message))
    fail(info->name, message);

  const tinyc_data training_rows =
      tinyc_rows(training.rows, (const void *[]){training.images, training.labels});
  const tinyc_data test_rows = tinyc_rows(test.rows, (const void *[]){test.images, test.labels});
  const tinyc_run run = {.size = sizeof run,
                         .eval_every = info->steps / 2,
                         .on_record = print_evaluation,
                         .user = (void *)info->name};
  if (tinyc_bind_training(session, &training_rows) || tinyc_bind_evaluation(session, &test_rows) ||
      tinyc_realize(session, &run))
    fail(info->name, tinyc_message(session));
  tinyc_destroy(session);
}

int main(int argc, char **argv) {
  if (argc != 2)
    fail("usage", "two_models FOLDER");
  const Split training = read_split(argv[1], "train"), test = read_split(argv[1], "t10k");
  train(mlp_model(), training, test);
  train(convnet_model(), training, test);
  free(training.images);
  free(training.labels);
  free(test.images);
  free(test.labels);
  return 0;
}
