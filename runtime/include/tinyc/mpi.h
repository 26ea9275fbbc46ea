/* A `tinyc_collectives` over an MPI communicator, in C99. It is compiled into the host, so it works
 * with any MPI 3 library:
 *
 *     tinyc_mpi mpi;
 *     tinyc_mpi_open(&mpi, MPI_COMM_WORLD);
 *     options.collectives = &mpi.collectives;
 *     ... create, use and destroy one session ...
 *     tinyc_mpi_close(&mpi);
 *
 * Those two functions and `collectives` are the interface, and the other names here may change.
 *
 * The session calls MPI only from the thread that calls the session. It has other threads, so
 * initialise MPI with MPI_THREAD_FUNNELED if that is the main thread, and otherwise with at least
 * MPI_THREAD_SERIALIZED. After TINYC_ERROR_DEVICE or TINYC_ERROR_COLLECTIVES, call `MPI_Abort`:
 * all-reduces may still be under way in the session's memory, and MPI cannot cancel them.
 */

#ifndef TINYC_MPI_H
#define TINYC_MPI_H

#include <tinyc/runtime.h>

#include <mpi.h>
#include <sched.h>
#include <string.h>

#ifndef CPU_COUNT_S
#error "define _GNU_SOURCE before the first #include"
#endif

/* NOLINTBEGIN: this is C, with C's idioms and names. */

/* It points to itself, so it must not move while it is open. */
typedef struct tinyc_mpi {
  tinyc_collectives collectives;
  MPI_Comm communicator;
  MPI_Request requests[TINYC_COLLECTIVE_SLOTS];
  char explanation[MPI_MAX_ERROR_STRING];
} tinyc_mpi;

static inline int tinyc_mpi_start(void *user, int64_t slot, tinyc_reduction reduction,
                                  const void *source, void *target, int64_t count) {
  tinyc_mpi *mpi = (tinyc_mpi *)user;
  MPI_Datatype type = reduction == TINYC_SUM_F32   ? MPI_FLOAT
                      : reduction == TINYC_SUM_F64 ? MPI_DOUBLE
                                                   : MPI_INT64_T;
  return MPI_Iallreduce(source, target, (int)count, type,
                        reduction == TINYC_MAX_I64 ? MPI_MAX : MPI_SUM, mpi->communicator,
                        &mpi->requests[slot]);
}

static inline int tinyc_mpi_wait(void *user, int64_t slot) {
  return MPI_Wait(&((tinyc_mpi *)user)->requests[slot], MPI_STATUS_IGNORE);
}

/* MPI need not make progress outside its own calls. A request that this completes becomes null, for
 * which `MPI_Wait` returns at once. */
static inline int tinyc_mpi_advance(void *user) {
  tinyc_mpi *mpi = (tinyc_mpi *)user;
  int slot, flag;
  const int result =
      MPI_Testany(TINYC_COLLECTIVE_SLOTS, mpi->requests, &slot, &flag, MPI_STATUS_IGNORE);
  if (result != MPI_SUCCESS || !flag || slot != MPI_UNDEFINED)
    return result;
  /* We have no request, so MPI did nothing. Another rank's may still need our progress. */
  return MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, mpi->communicator, &flag, MPI_STATUS_IGNORE);
}

static inline const char *tinyc_mpi_explain(void *user, int result) {
  tinyc_mpi *mpi = (tinyc_mpi *)user;
  int length;
  return MPI_Error_string(result, mpi->explanation, &length) == MPI_SUCCESS ? mpi->explanation
                                                                            : NULL;
}

/* Finds the ranks on this machine, and the cores that any of them may use. */
static inline int tinyc_mpi_survey_machine(tinyc_mpi *mpi) {
  cpu_set_t cores[8]; /* One set holds only 1024 cores. */
  MPI_Comm machine;
  int rank = 0, ranks = 1, freed;
  int result =
      MPI_Comm_split_type(mpi->communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  if (result != MPI_SUCCESS)
    return result;
  if (sched_getaffinity(0, sizeof cores, cores) != 0)
    memset(cores, 0, sizeof cores);
  MPI_Comm_rank(machine, &rank);
  MPI_Comm_size(machine, &ranks);
  result = MPI_Allreduce(MPI_IN_PLACE, cores, (int)sizeof cores, MPI_BYTE, MPI_BOR, machine);
  freed = MPI_Comm_free(&machine);
  mpi->collectives.local_rank = rank;
  mpi->collectives.local_ranks = ranks;
  mpi->collectives.local_cores = CPU_COUNT_S(sizeof cores, cores);
  return result != MPI_SUCCESS ? result : freed;
}

/* Opening and closing are collective over the intracommunicator, and return MPI's code. The session
 * works on a duplicate, so its messages never meet the host's. A failure needs no closing. */
static inline int tinyc_mpi_open(tinyc_mpi *mpi, MPI_Comm communicator) {
  int rank = 0, ranks = 1, result, slot;
  memset(mpi, 0, sizeof *mpi);
  for (slot = 0; slot < TINYC_COLLECTIVE_SLOTS; ++slot)
    mpi->requests[slot] = MPI_REQUEST_NULL;
  result = MPI_Comm_dup(communicator, &mpi->communicator);
  if (result != MPI_SUCCESS)
    return result;
  MPI_Comm_set_errhandler(mpi->communicator, MPI_ERRORS_RETURN);
  MPI_Comm_rank(mpi->communicator, &rank);
  MPI_Comm_size(mpi->communicator, &ranks);

  mpi->collectives.size = sizeof mpi->collectives;
  mpi->collectives.rank = rank;
  mpi->collectives.ranks = ranks;
  mpi->collectives.start = tinyc_mpi_start;
  mpi->collectives.wait = tinyc_mpi_wait;
  mpi->collectives.advance = tinyc_mpi_advance;
  mpi->collectives.explain = tinyc_mpi_explain;
  mpi->collectives.user = mpi;
  result = tinyc_mpi_survey_machine(mpi);
  if (result != MPI_SUCCESS)
    MPI_Comm_free(&mpi->communicator);
  return result;
}

static inline int tinyc_mpi_close(tinyc_mpi *mpi) { return MPI_Comm_free(&mpi->communicator); }

/* NOLINTEND */

#endif
