/* What tinyc-run loads when a launcher starts it as one of several ranks. Only the module links
 * MPI, so the runner needs none, and works with any. */

#ifndef TINYC_MPI_MODULE_H
#define TINYC_MPI_MODULE_H

#include <tinyc/runtime.h>

/* NOLINTBEGIN: this is C, with C's idioms and names. */

/* The name of the module's `tinyc_mpi_module`. */
#define TINYC_MPI_MODULE_SYMBOL "tinyc_module"

typedef struct tinyc_mpi_module {
  size_t size;
  /* Initialises MPI, and gives the table for a session over all ranks, or NULL. */
  const tinyc_collectives *(*join)(void);
  /* Replaces each value by its maximum over all ranks, apart from the session's messages. Returns
   * nonzero, after which only `abort` is left, if they have not all come within `seconds`. */
  int (*meet)(int64_t *values, int count, double seconds);
  /* On all ranks together. */
  void (*leave)(void);
  /* Ends every rank. */
  void (*abort)(int status);
} tinyc_mpi_module;

/* NOLINTEND */

#endif
