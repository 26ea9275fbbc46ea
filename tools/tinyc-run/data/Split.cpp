#include "tools/tinyc-run/data/Split.h"

#include "tools/tinyc-run/support/Error.h"
#include "tools/tinyc-run/support/Random.h"

#include <cmath>

namespace tinyc::run {

Dataset splitOff(Dataset &dataset, double fraction, int64_t seed) {
  int64_t wanted = std::max<int64_t>(std::llround(fraction * static_cast<double>(dataset.rows)), 1);
  if (wanted >= dataset.rows)
    fail("--eval-split ", fraction, " leaves nothing to train on, as the data has ",
         counted(dataset.rows, "row"));

  // Knuth's selection sampling, in which every set of that size is equally likely.
  Random random(Draw::Split, {seed});
  std::vector<int64_t> kept, taken;
  for (int64_t row = 0; row < dataset.rows; ++row) {
    bool isTaken = random.below(dataset.rows - row) < wanted - std::ssize(taken);
    (isTaken ? taken : kept).push_back(dataset.sourceRow(row));
  }
  Dataset part = dataset;
  part.select(std::move(taken));
  dataset.select(std::move(kept));
  return part;
}

} // namespace tinyc::run
