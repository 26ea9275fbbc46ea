/* every_rank_saves LIBRARY STEPS: trains on the raw rows in the files that are named after the
 * model's inputs. Unlike tinyc-run, every rank then writes a checkpoint, named by its number. */

/* NOLINTNEXTLINE: the C library's name. */
#define _GNU_SOURCE

#include <tinyc/mpi.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_INPUTS = 4 };

static void require(int condition, const char *message) {
  if (condition)
    return;
  fprintf(stderr, "%s\n", message);
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}

static const void *map_rows(const tinyc_tensor *input, int64_t *rows) {
  const int file = open(input->name, O_RDONLY);
  require(file >= 0, input->name);
  const off_t bytes = lseek(file, 0, SEEK_END);
  *rows = bytes / input->bytes;
  return mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0);
}

int main(int argc, char **argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  tinyc_mpi mpi;
  require(argc == 3 && tinyc_mpi_open(&mpi, MPI_COMM_WORLD) == MPI_SUCCESS, "cannot start");
  void *library = dlopen(argv[1], RTLD_NOW);
  require(library != NULL, argv[1]);
  const tinyc_model *model = ((tinyc_entry_function)dlsym(library, TINYC_ENTRY_SYMBOL))();

  const tinyc_info *info = tinyc_describe(model);
  require(info->input_count <= MOST_INPUTS, "too many inputs");
  const void *inputs[MOST_INPUTS];
  tinyc_data data = tinyc_rows(0, inputs);
  for (int64_t i = 0; i < info->input_count; ++i)
    inputs[i] = map_rows(info->inputs[i], &data.rows);

  /* The ranks differ in their threads, which must not show. */
  const tinyc_options options = {
      .size = sizeof options, .threads = 1 + mpi.collectives.rank, .collectives = &mpi.collectives};
  const tinyc_run run = {.size = sizeof run, .steps = strtol(argv[2], NULL, 10)};
  tinyc_session *session = NULL;
  char text[TINYC_MESSAGE_BYTES];
  require(!tinyc_create(model, &options, &session, text, sizeof text), text);
  snprintf(text, sizeof text, "%d", (int)mpi.collectives.rank);
  const int failed = tinyc_bind_training(session, &data) || tinyc_realize(session, &run) ||
                     tinyc_checkpoint(session, text, NULL);
  require(!failed, tinyc_message(session));
  tinyc_destroy(session);
  tinyc_mpi_close(&mpi);
  return MPI_Finalize();
}
