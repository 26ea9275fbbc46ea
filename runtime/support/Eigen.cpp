// The cyclic Jacobi method: short, and accurate even for the small eigenvalues, which whitening
// magnifies.

#include "runtime/support/Eigen.h"

#include <float.h>
#include <math.h>

namespace tinyc::runtime {
namespace {

/// Convergence is quadratic, and takes about ten.
constexpr int maxSweeps = 60;

struct Rotation {
  double cosine, sine;

  /// The smaller of the rotations that diagonalise [[pp, pq], [pq, qq]].
  static Rotation zeroing(double pp, double pq, double qq) {
    const double theta = (qq - pp) / (2 * pq);
    const double tangent = copysign(1, theta) / (fabs(theta) + sqrt(theta * theta + 1));
    const double cosine = 1 / sqrt(tangent * tangent + 1);
    return {cosine, tangent * cosine};
  }

  void apply(double *p, double *q, int64_t count, int64_t stride) const {
    for (int64_t i = 0; i < count * stride; i += stride) {
      const double x = p[i], y = q[i];
      p[i] = cosine * x - sine * y;
      q[i] = sine * x + cosine * y;
    }
  }
};

} // namespace

void diagonalize(double *matrix, double *vectors, int64_t size) {
  for (int64_t i = 0; i < size * size; ++i)
    vectors[i] = i % (size + 1) == 0 ? 1 : 0;

  bool rotated = true;
  for (int sweep = 0; rotated && sweep < maxSweeps; ++sweep) {
    rotated = false;
    for (int64_t p = 0; p < size; ++p) {
      for (int64_t q = p + 1; q < size; ++q) {
        double *rowP = matrix + p * size, *rowQ = matrix + q * size;
        if (fabs(rowP[q]) <= DBL_EPSILON * sqrt(fabs(rowP[p] * rowQ[q])))
          continue;
        const Rotation rotation = Rotation::zeroing(rowP[p], rowP[q], rowQ[q]);
        rotation.apply(rowP, rowQ, size, 1);
        rotation.apply(matrix + p, matrix + q, size, size);
        rotation.apply(vectors + p * size, vectors + q * size, size, 1);
        rowP[q] = rowQ[p] = 0;
        rotated = true;
      }
    }
  }
}

} // namespace tinyc::runtime
