/* Trains two models in one program, and takes the first one's weights through a file. */

#include "first.h"
#include "second.h"

#include <stdio.h>

static int fail(const char *message) {
  fprintf(stderr, "%s\n", message);
  return 1;
}

static int train(const tinyc_model *model, const char *path) {
  static const float x[] = {0, 1, 2, 3}, y[] = {1, 3, 5, 7};
  const void *inputs[] = {x, y};
  const tinyc_data data = tinyc_rows(4, inputs);
  const tinyc_options options = {.size = sizeof options, .threads = 4};
  char message[TINYC_MESSAGE_BYTES];
  tinyc_session *session, *other;
  if (tinyc_create(model, &options, &session, message, sizeof message) ||
      tinyc_create(model, NULL, &other, message, sizeof message))
    return fail(message);
  if (tinyc_bind_training(session, &data) || tinyc_realize(session, NULL) ||
      tinyc_save(session, path, NULL))
    return fail(tinyc_message(session));
  float weight;
  if (tinyc_load(other, path, NULL) || tinyc_read(other, "line.weight", &weight, sizeof weight))
    return fail(tinyc_message(other));
  const tinyc_info *info = tinyc_describe(model);
  printf("%s %s %d %.3f\n", info->name, info->arch, (int)tinyc_get_progress(session)->threads,
         weight);
  tinyc_destroy(other);
  tinyc_destroy(session);
  return 0;
}

int main(int argc, char **argv) {
  return argc != 2 || train(first_model(), argv[1]) || train(second_model(), argv[1]);
}
