#pragma once

#include "tinyc/runtime.h"

#include <vector>

namespace tinyc::run {

/// The recipe's sampler, for streamed data. What it picks depends only on the seed and the step.
class Sampler {
public:
  struct Settings {
    tinyc_sampler kind = TINYC_SHUFFLE;
    int64_t seed = 0, rows = 0, batch = 0, accumulate = 1;
  };

  explicit Sampler(Settings settings) : settings(settings) {}

  /// The row at `place` among all the rows of the update made after `step` updates.
  int64_t pick(int64_t step, int64_t place);

private:
  void shuffle(int64_t epoch);

  Settings settings;
  std::vector<int64_t> permutation;
  int64_t shuffledEpoch = -1;
};

} // namespace tinyc::run
