#pragma once

#include "tinyc/runtime.h"

namespace tinyc::runtime {

/// The rows that a compiled step would fetch, for those who must have them ready before it runs: a
/// GPU that cannot hold the data, and a host that decodes it.
///
/// This repeats what compiler/graph/SampleRows.cpp emits, and neither can stand in for the other. A
/// step samples for itself so that a GPU with its data needs nothing from the host, while a GPU's
/// library has no generated code that the host could call. test/runtime/SamplerTest.cpp holds the
/// two equal, and old checkpoints forbid a change to either.
class Sampler {
public:
  struct Recipe {
    tinyc_sampler kind;
    /// `rowsPerStep` counts all ranks, and is at most `rows`.
    int64_t seed, rows, rowsPerStep;
  };

  /// For the update made after `step` updates.
  Sampler(const Recipe &recipe, int64_t step);

  /// The row that is at `place` among all the rows of the step.
  int64_t pick(int64_t place) const;

private:
  int64_t shuffle(int64_t place) const;

  tinyc_sampler kind;
  int64_t rows, firstPlace = 0;
  uint64_t key = 0;
};

} // namespace tinyc::runtime
