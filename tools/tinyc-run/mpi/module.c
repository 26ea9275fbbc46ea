/* To build it for another MPI: mpicc -shared -fPIC -I PREFIX/include module.c -o mpi.so */

/* NOLINTNEXTLINE: the C library's name. */
#define _GNU_SOURCE

#include "module.h"

#include <tinyc/mpi.h>

#include <time.h>

static tinyc_mpi world;

static const tinyc_collectives *join(void) {
  int level = MPI_THREAD_SINGLE;
  if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level) != MPI_SUCCESS ||
      level < MPI_THREAD_FUNNELED || tinyc_mpi_open(&world, MPI_COMM_WORLD) != MPI_SUCCESS)
    return NULL;
  return &world.collectives;
}

/* It sleeps where `MPI_Wait` would spin, since other ranks may have minutes of work left. */
static int meet(int64_t *values, int count, double seconds) {
  const struct timespec pause = {.tv_nsec = 200000};
  const double start = MPI_Wtime();
  MPI_Request request = MPI_REQUEST_NULL;
  if (MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD, &request) !=
      MPI_SUCCESS)
    return 1;
  for (int is_done = 0; MPI_Test(&request, &is_done, MPI_STATUS_IGNORE) == MPI_SUCCESS;) {
    if (is_done)
      return 0;
    if (MPI_Wtime() - start > seconds)
      break;
    nanosleep(&pause, NULL);
  }
  return 1;
}

static void leave(void) {
  tinyc_mpi_close(&world);
  MPI_Finalize();
}

static void abort_all(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

const tinyc_mpi_module tinyc_module = {sizeof tinyc_module, join, meet, leave, abort_all};
