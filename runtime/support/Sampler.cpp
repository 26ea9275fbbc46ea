#include "runtime/support/Sampler.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tinyc::runtime {
namespace {

/// Threefry-2x32 with 13 rounds.
uint64_t threefry(uint64_t key, uint64_t counter) {
  constexpr int rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  const uint32_t low = key, high = key >> 32, keys[] = {low, high, low ^ high ^ 0x1BD11BDA};
  uint32_t x = counter, y = counter >> 32;
  for (uint32_t round = 0; round < 13; ++round) {
    if (const uint32_t injection = round / 4; round % 4 == 0) {
      x += keys[injection % 3];
      y += keys[(injection + 1) % 3] + injection;
    }
    x += y;
    y = x ^ std::rotl(y, rotations[round % 8]);
  }
  return x | uint64_t{y} << 32;
}

/// SplitMix64's finaliser.
uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

} // namespace

Sampler::Sampler(const Recipe &recipe, int64_t step) : kind(recipe.kind), rows(recipe.rows) {
  constexpr int64_t randomStream = -1, shuffleStream = 0;
  if (kind == TINYC_RANDOM) {
    key = threefry(threefry(recipe.seed, randomStream), step);
    return;
  }
  const int64_t stepsPerEpoch = rows / recipe.rowsPerStep;
  firstPlace = step % stepsPerEpoch * recipe.rowsPerStep;
  key = threefry(threefry(recipe.seed, shuffleStream), step / stepsPerEpoch);
}

int64_t Sampler::pick(int64_t place) const {
  place += firstPlace;
  if (kind == TINYC_RANDOM)
    return static_cast<int64_t>(threefry(key, place) >> 1) % rows;
  return kind == TINYC_SHUFFLE ? shuffle(place) : place;
}

/// A Feistel network, applied until its result is in range.
int64_t Sampler::shuffle(int64_t place) const {
  const uint64_t last = rows - 1;
  const int half = std::max((static_cast<int>(std::bit_width(last)) + 1) / 2, 3);
  const uint64_t mask = (uint64_t{1} << half) - 1;
  uint64_t number = place;
  do {
    uint64_t left = number >> half, right = number & mask;
    for (uint64_t round = 0; round < 6; ++round)
      left = std::exchange(right, left ^ (scramble(key + (round << 40) + right) & mask));
    number = left << half | right;
  } while (number > last);
  return static_cast<int64_t>(number);
}

} // namespace tinyc::runtime
