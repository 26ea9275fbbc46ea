#include "runtime/support/Eigen.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace tinyc::runtime {
namespace {

// The Hilbert matrix has eigenvalues over sixteen orders of magnitude.
TEST(Eigen, GivesOrthonormalEigenvectors) {
  constexpr int size = 12;
  const auto hilbert = [](int i, int j) { return 1.0 / (i + j + 1); };
  std::vector<double> matrix, vectors(size * size);
  for (int i = 0; i < size; ++i)
    for (int j = 0; j < size; ++j)
      matrix.push_back(hilbert(i, j));
  diagonalize(matrix.data(), vectors.data(), size);

  for (int k = 0; k < size; ++k) {
    const double *vector = &vectors[k * size];
    for (int i = 0; i < size; ++i) {
      double image = 0, overlap = 0;
      for (int j = 0; j < size; ++j) {
        image += hilbert(i, j) * vector[j];
        overlap += vectors[i * size + j] * vector[j];
      }
      EXPECT_NEAR(image, matrix[k * (size + 1)] * vector[i], 1e-14);
      EXPECT_NEAR(overlap, i == k, 1e-14);
    }
  }
}

TEST(Eigen, CopesWithZeroEigenvalues) {
  std::vector<double> ones(9, 1), vectors(9);
  diagonalize(ones.data(), vectors.data(), 3);
  EXPECT_NEAR(std::fmax(ones[0], std::fmax(ones[4], ones[8])), 3, 1e-15);
  EXPECT_NEAR(std::fabs(ones[0]) + std::fabs(ones[4]) + std::fabs(ones[8]), 3, 1e-15);
}

} // namespace
} // namespace tinyc::runtime
