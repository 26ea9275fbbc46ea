// The `whitening` initialisation: filters that decorrelate the patches of the training data.

#include "runtime/session/Session.h"
#include "runtime/support/Eigen.h"

#include <algorithm>
#include <math.h>

namespace tinyc::runtime {
namespace {

/// Adds up the matrices of this rank's rows.
tinyc_status sumRows(Session &session, const abi::Function &function, DataPass &pass,
                     Buffer<double> &moments) {
  const int64_t count = moments.size();
  tinyc_status status = TINYC_OK;
  while (pass.next(status)) {
    const abi::Extent extent{function.outputs[0], pass.rows * count * int64_t{sizeof(float)}};
    const char *matrices = nullptr;
    TINYC_TRY(session.device->view(abi::Workspace, extent, matrices));
    const auto *row = reinterpret_cast<const float *>(matrices);
    for (int64_t done = 0; done < pass.rows; ++done, row += count)
      for (int64_t i = 0; i < count; ++i)
        moments[i] += row[i];
  }
  return status;
}

/// Sets the zeroed `moments` to the mean of every row's matrix.
tinyc_status measure(Session &session, const abi::Function &function, const tinyc_data *data,
                     Buffer<double> &moments) {
  DataPass pass(session, function, data, "whitening", DataPass::Batches::Shared);
  TINYC_TRY(session.ranks.meet(sumRows(session, function, pass, moments), session.error));
  TINYC_TRY(session.ranks.sum(moments.data(), moments.size(), session.error));
  for (double &moment : moments)
    moment /= static_cast<double>(pass.totalRows());
  return TINYC_OK;
}

/// Eigenvectors by falling eigenvalue, each with its largest component positive, over √(λ + eps).
void makeFilters(double *moments, double *vectors, int64_t size, double eps, float *filters) {
  diagonalize(moments, vectors, size);
  const auto eigenvalue = [&](int64_t i) { return moments[i * (size + 1)]; };
  for (int64_t i = 0; i < size; ++i) {
    int64_t place = 0;
    for (int64_t j = 0; j < size; ++j)
      place += eigenvalue(j) > eigenvalue(i) || (eigenvalue(j) == eigenvalue(i) && j < i);
    const double *vector = vectors + i * size;
    const double largest = *std::max_element(vector, vector + size,
                                             [](double a, double b) { return fabs(a) < fabs(b); });
    // Only rounding can make an eigenvalue negative.
    const double scale = copysign(1, largest) / sqrt(std::max(eigenvalue(i), 0.0) + eps);
    for (int64_t j = 0; j < size; ++j)
      filters[place * size + j] = static_cast<float>(vector[j] * scale);
  }
}

tinyc_status whiten(Session &session, const abi::Whitening &whitening, const tinyc_data *data) {
  const tinyc_tensor &weight = *session.info.state[whitening.weight];
  if (data && data->pull && data->rows == 0)
    return session.error.fail(TINYC_ERROR_ARGUMENT,
                              "'%s' cannot be whitened on an endless stream: pass some of its rows "
                              "to tinyc_initialize_from_data first",
                              weight.name);
  const int64_t size = weight.shape[0];
  Buffer<double> moments, vectors;
  Buffer<float> filters;
  if (!moments.resize(size * size) || !vectors.resize(size * size) || !filters.resize(size * size))
    return session.ranks.meet(session.error.outOfMemory(), session.error);

  TINYC_TRY(measure(session, *whitening.moments, data, moments));
  if (!std::all_of(moments.begin(), moments.end(), [](double x) { return isfinite(x); }))
    return session.error.fail(TINYC_ERROR_NOT_FINITE,
                              "'%s' cannot be whitened: its input has NaN or infinite values",
                              weight.name);
  makeFilters(moments.data(), vectors.data(), size, whitening.eps, filters.data());
  return writeState(session, whitening.weight, filters.data());
}

} // namespace

tinyc_status initializeFromData(Session &session, const tinyc_data *data) {
  if (!data && session.training.isBound)
    data = &session.training.data;
  TINYC_TRY(agree(session, Ranks::Occasion::Whiten, TINYC_OK,
                  {{"the number of rows to whiten on", data ? data->rows : 0}}));
  // In graph order, since a later convolution sees the data through the earlier ones.
  for (int64_t i = 0; i < session.program.whitenings.count; ++i)
    if (!session.whitened[i])
      TINYC_TRY(whiten(session, session.program.whitenings[i], data));
  return TINYC_OK;
}

} // namespace tinyc::runtime
