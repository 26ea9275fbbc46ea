// The kernels of the model in PackageTest.cpp, which adds a multiple of each row to its weight.

#include "runtime/Abi.h"

#include <math.h>

using namespace tinyc::abi;

extern "C" void toy_forward(void *const *spaces, void *, int64_t) {
  const auto &control = *static_cast<const Control *>(spaces[ControlBlock]);
  const float row = static_cast<const float *>(spaces[FirstInput])[control.firstRow];
  auto *results = static_cast<float *>(spaces[Workspace]);
  results[0] = powf(row, 1.5F) * *static_cast<const float *>(spaces[Constants]);
  results[1] = row < 0 ? 1 : 0;
}

extern "C" void toy_commit(void *const *spaces, void *, int64_t task) {
  static_cast<float *>(spaces[State])[task] += *static_cast<const float *>(spaces[Workspace]);
}
