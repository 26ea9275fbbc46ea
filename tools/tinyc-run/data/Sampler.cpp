#include "tools/tinyc-run/data/Sampler.h"

#include "tools/tinyc-run/support/Random.h"

#include <algorithm>
#include <numeric>

namespace tinyc::run {

int64_t Sampler::pick(int64_t step, int64_t place) {
  if (settings.kind == TINYC_RANDOM)
    return Random(Draw::Row, {settings.seed, step, place}).below(settings.rows);

  int64_t rowsPerStep = settings.batch * settings.accumulate;
  int64_t stepsPerEpoch = std::max<int64_t>(settings.rows / rowsPerStep, 1);
  int64_t position = (step % stepsPerEpoch * rowsPerStep + place) % settings.rows;
  if (settings.kind == TINYC_SEQUENTIAL)
    return position;
  if (int64_t epoch = step / stepsPerEpoch; epoch != shuffledEpoch)
    shuffle(epoch);
  return permutation[position];
}

void Sampler::shuffle(int64_t epoch) {
  permutation.resize(settings.rows);
  std::iota(permutation.begin(), permutation.end(), 0);
  Random random(Draw::Permutation, {settings.seed, epoch});
  for (int64_t last = settings.rows - 1; last > 0; --last)
    std::swap(permutation[last], permutation[random.below(last + 1)]);
  shuffledEpoch = epoch;
}

} // namespace tinyc::run
