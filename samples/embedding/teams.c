/* mpirun -n 4 teams: a host that passes its own communicators. The ranks split into two teams, and
 * each team trains the pendulum model together, at a rate of its own. */

/* NOLINTNEXTLINE: the C library's name. */
#define _GNU_SOURCE

#include "pendulum.h"

#include <tinyc/mpi.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 4096, STEPS = 1500 };

static float motion[ROWS][PENDULUM_INPUT_MOTION_ELEMENTS], torque[ROWS];

/* Every rank has the same rows, and reads only its share of them. */
static void measure_pendulum(void) {
  unsigned short state[3] = {0};
  for (int row = 0; row < ROWS; ++row) {
    for (int i = 0; i < PENDULUM_INPUT_MOTION_ELEMENTS; ++i)
      motion[row][i] = (float)(2 * erand48(state) - 1);
    torque[row] = sinf(motion[row][0]) + 0.1F * motion[row][1] + motion[row][2];
  }
}

/* A team fails together, but the other one would go on. */
static void fail(const char *message) {
  fprintf(stderr, "teams: %s\n", message);
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}

static void train(MPI_Comm team, double rate_scale) {
  tinyc_mpi mpi;
  if (tinyc_mpi_open(&mpi, team) != MPI_SUCCESS)
    fail("cannot use the communicator");
  const tinyc_options options = {.size = sizeof options, .collectives = &mpi.collectives};
  tinyc_session *session = NULL;
  char message[TINYC_MESSAGE_BYTES];
  if (tinyc_create(pendulum_model(), &options, &session, message, sizeof message))
    fail(message);

  const tinyc_data rows = tinyc_rows(ROWS, (const void *[]){motion, torque});
  const tinyc_run run = {.size = sizeof run, .steps = STEPS};
  const tinyc_record *result = NULL;
  if (tinyc_set_rate_scale(session, rate_scale) || tinyc_bind_training(session, &rows) ||
      tinyc_realize(session, &run) || tinyc_evaluate(session, &rows, &result))
    fail(tinyc_message(session));
  if (mpi.collectives.rank == 0)
    printf("rate x %g on %d ranks: loss %.6f\n", rate_scale, (int)mpi.collectives.ranks,
           result->loss);
  tinyc_destroy(session);
  tinyc_mpi_close(&mpi);
}

int main(int argc, char **argv) {
  int level = 0, rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm team = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &team);
  measure_pendulum();
  train(team, rank % 2 ? 3 : 1);
  MPI_Comm_free(&team);
  MPI_Finalize();
  return 0;
}
