/* host WEIGHTS CHECKPOINT: goes through the C interface, and prints what it finds as JSON. It
 * writes files into the current folder. */

#include "frozen.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 16, THREADS = 2 };

static float signals[ROWS][FROZEN_INPUT_SIGNAL_ELEMENTS];
static int32_t kinds[ROWS];
static int64_t labels[ROWS];
static tinyc_session *session;

#define REQUIRE(condition)                                                                         \
  if (!(condition)) {                                                                              \
    fprintf(stderr, "line %d: %s: %s\n", __LINE__, #condition,                                     \
            session ? tinyc_message(session) : "");                                                \
    exit(1);                                                                                       \
  }
#define CALL(call) REQUIRE((call) == TINYC_OK)

static void point_at(int64_t row, const void **inputs) {
  inputs[FROZEN_INPUT_SIGNAL] = signals[row];
  inputs[FROZEN_INPUT_KIND] = &kinds[row];
  inputs[FROZEN_INPUT_LABEL] = &labels[row];
}

static int pull(void *user, const tinyc_request *request, const void **inputs) {
  *(int64_t *)user += request->rows;
  point_at(request->first_row, inputs);
  return 0;
}

static int count_record(void *user, const tinyc_record *record) {
  ++((int *)user)[record->event];
  return 0;
}

static void count_device(void *user, const tinyc_device *device) { *(int *)user += !!device; }

static void check_description(const tinyc_info *info) {
  const tinyc_tensor *input = info->inputs[FROZEN_INPUT_SIGNAL];
  REQUIRE(!strcmp(info->name, "frozen") && !strcmp(info->target, "cpu"));
  REQUIRE(info->input_count == FROZEN_INPUTS && info->output_count == FROZEN_OUTPUTS);
  REQUIRE(!strcmp(input->name, "signal") && input->role == TINYC_INPUT && input->per_row);
  REQUIRE(input->dtype == TINYC_F32 && input->rank == 2 && input->shape[1] == 4);
  REQUIRE(info->inputs[FROZEN_INPUT_KIND]->dtype == TINYC_I32);
  REQUIRE(info->inputs[FROZEN_INPUT_LABEL]->uses == (TINYC_USE_TRAIN | TINYC_USE_EVALUATE));
  REQUIRE(!strcmp(info->metrics[FROZEN_METRIC_ACCURACY], "accuracy"));
  REQUIRE(info->batch == FROZEN_STEP_ROWS && info->eval_batch == FROZEN_EVAL_BATCH);
  REQUIRE(info->epochs == 8 && info->eval_every == TINYC_EVERY_EPOCH);
  REQUIRE(info->optimizer_groups == 3 && info->sampler == TINYC_SHUFFLE);
  REQUIRE(info->inputs[FROZEN_INPUT_LABEL]->classes == 3 && !info->weights_note);
  REQUIRE(info->outputs[FROZEN_OUTPUT_SCORES]->prediction == TINYC_LOGITS);
  REQUIRE(info->kernel_count > 0 && info->kernels[0]->function);
}

/* The arena's size belongs to one compilation, so it comes from the library and not the header. */
static void *open_session(const tinyc_info *info) {
  char message[TINYC_MESSAGE_BYTES];
  int devices = 0;
  tinyc_options options = {.size = sizeof options, .seed = 5, .threads = THREADS};
  options.arena_bytes = (size_t)(info->arena_bytes + THREADS * info->arena_bytes_per_thread);
  options.arena = malloc(options.arena_bytes);
  CALL(tinyc_list_devices(frozen_model(), count_device, &devices, message, sizeof message));
  CALL(tinyc_create(frozen_model(), &options, &session, message, sizeof message));
  REQUIRE(devices == 0 && tinyc_get_progress(session)->threads == THREADS);
  return options.arena;
}

static void train(const tinyc_data *rows) {
  float losses[6];
  int records[2] = {0, 0};
  int64_t pulled = 0;
  const tinyc_record *record;
  const tinyc_data stream = {.size = sizeof stream, .rows = ROWS, .pull = pull, .user = &pulled};
  const tinyc_run run = {.size = sizeof run,
                         .stop_after = 6,
                         .eval_every = 3,
                         .on_record = count_record,
                         .user = records,
                         .losses = losses,
                         .loss_capacity = 6};
  CALL(tinyc_bind_training(session, rows));
  CALL(tinyc_bind_evaluation(session, &stream));
  CALL(tinyc_set_total_steps(session, 10));
  CALL(tinyc_set_rate_scale(session, 0.5));
  CALL(tinyc_initialize_from_data(session, NULL));
  CALL(tinyc_realize(session, &run));
  REQUIRE(records[TINYC_EVENT_TRAIN] == 6 && records[TINYC_EVENT_EVAL] == 2 && pulled == 2 * ROWS);
  CALL(tinyc_step(session, rows->inputs, &record));
  REQUIRE(record->step == 7 && record->rows == FROZEN_STEP_ROWS);
  printf("\"losses\": [%g, %g, %g], \"rates\": [%g, %g],\n", losses[0], losses[5], record->loss,
         record->rates[0], record->rates[1]);
}

static void predict(const tinyc_data *rows) {
  float scores[ROWS][FROZEN_OUTPUT_SCORES_ELEMENTS];
  void *outputs[FROZEN_OUTPUTS] = {[FROZEN_OUTPUT_SCORES] = scores};
  const tinyc_record *record;
  CALL(tinyc_evaluate(session, rows, &record));
  CALL(tinyc_predict(session, rows, outputs));
  printf("\"evaluation\": [%g, %g], \"scores\": [%g, %g],\n", record->loss,
         record->metrics[FROZEN_METRIC_ACCURACY], scores[0][0], scores[ROWS - 1][2]);
}

static void use_state(void) {
  const float written[3] = {1, 2, 3};
  float found[3];
  const char *note, *skipped;
  CALL(tinyc_write(session, "scores.bias", written, sizeof written));
  CALL(tinyc_save(session, "saved.safetensors", "of weights"));
  CALL(tinyc_checkpoint(session, "state.safetensors", "of a checkpoint"));
  CALL(tinyc_step(session, NULL, NULL));
  CALL(tinyc_load_partial(session, "saved.safetensors", &note, &skipped));
  REQUIRE(!strcmp(note, "of weights") && !*skipped);
  CALL(tinyc_read(session, "scores.bias", found, sizeof found));
  REQUIRE(!memcmp(written, found, sizeof found));
  CALL(tinyc_resume(session, "state.safetensors", &note));
  REQUIRE(!strcmp(note, "of a checkpoint") && tinyc_get_progress(session)->step == 7);
  CALL(tinyc_profile(session, NULL));
  REQUIRE(tinyc_load(session, "absent.safetensors", NULL) == TINYC_ERROR_FILE);
  REQUIRE(tinyc_save_gradients(session, "gradients.safetensors") == TINYC_ERROR_ARGUMENT);
}

static void use_an_adapter(const char *base) {
  const char *const paths[] = {base, "trained.safetensors"};
  const tinyc_loaded *loaded;
  CALL(tinyc_save_trained(session, paths[1], "of an adapter"));
  CALL(tinyc_load_files(session, paths, 2, TINYC_LOAD_PARTIAL, &loaded));
  REQUIRE(!strcmp(loaded->notes[1], "of an adapter") && *loaded->summary && !*loaded->skipped);
}

/* An arena of the host's suits one variant, so this takes a session of its own. */
static void use_variants(const tinyc_data *rows) {
  char message[TINYC_MESSAGE_BYTES];
  const tinyc_options options = {.size = sizeof options, .seed = 5};
  const tinyc_model *small = frozen_model()->next_variant;
  const void *const *batch = rows->inputs;
  const tinyc_record *record;
  CALL(tinyc_create(frozen_model(), &options, &session, message, sizeof message));
  CALL(tinyc_set_total_steps(session, 10));
  CALL(tinyc_set_step(session, 3));
  CALL(tinyc_step_in_variants(session, &small, &batch, &record));
  printf("\"variant\": [%d, %d, %g],\n", (int)record->step, (int)record->rows, record->loss);
  CALL(tinyc_evaluate(session, rows, &record));
  CALL(tinyc_use_variant(session, frozen_model()));
  CALL(tinyc_evaluate_more(session, rows, &record));
  printf("\"more\": [%d, %g],\n", (int)record->rows, record->loss);
  tinyc_destroy(session);
  session = NULL;
}

int main(int argc, char **argv) {
  const void *inputs[FROZEN_INPUTS];
  const tinyc_data rows = tinyc_rows(ROWS, inputs);
  const tinyc_info *info = tinyc_describe(frozen_model());
  REQUIRE(argc == 3);
  for (int row = 0; row < ROWS; ++row) {
    labels[row] = row % 3;
    kinds[row] = row % 4;
    for (int i = 0; i < FROZEN_INPUT_SIGNAL_ELEMENTS; ++i)
      signals[row][i] = (float)((row * 5 + i * 3) % 11 - 5) / 8 + (float)(i % 3 == row % 3);
  }
  point_at(0, inputs);

  check_description(info);
  printf("{\n");
  use_variants(&rows);
  void *arena = open_session(info);
  train(&rows);
  use_state();
  CALL(tinyc_load(session, argv[1], NULL));
  use_an_adapter(argv[1]);
  predict(&rows);
  CALL(tinyc_resume(session, argv[2], NULL));
  const tinyc_progress *progress = tinyc_get_progress(session);
  printf("\"resumed\": [%d, %d, %d, %g]\n}\n", (int)progress->step, (int)progress->total_steps,
         (int)progress->seed, progress->rate_scale);
  tinyc_destroy(session);
  free(arena);
  return 0;
}
