#pragma once

#include "tools/tinyc-run/data/Dataset.h"

namespace tinyc::run {

/// Takes a random fraction of the rows out of `dataset`, and gives them. Both keep their order. The
/// choice depends only on the seed and on the number of rows.
Dataset splitOff(Dataset &dataset, double fraction, int64_t seed);

} // namespace tinyc::run
