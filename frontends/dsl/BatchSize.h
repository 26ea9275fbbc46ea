// Keeps `sum(x) / x.size(0)` from becoming a wrong mean on a short batch.

#pragma once

#include "frontends/dsl/Trace.h"

namespace tinyc::dsl {

/// Runs the model's function again on a larger batch. A number of `trace` that then comes out
/// differently was made from the batch size, and is marked as needing whole batches. So is one that
/// cannot be compared, because the function fails on the larger batch.
void findUsesOfBatchSize(Trace &trace, const Model &model);

} // namespace tinyc::dsl
