#pragma once

#include <stdint.h>

namespace tinyc::runtime {

/// Diagonalises a finite, symmetric, row-major matrix in place. Row i of `vectors`, which has the
/// same size, gets the unit eigenvector of the eigenvalue left at [i, i].
void diagonalize(double *matrix, double *vectors, int64_t size);

} // namespace tinyc::runtime
