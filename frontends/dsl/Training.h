// What a recipe adds to the model's graph in a training step.

#pragma once

#include "frontends/dsl/Recipe.h"

namespace tinyc::dsl {

/// Adds each phase's gradients, their clipping, the rates and the updates, and then the followers
/// and the moving average. `losses` has a scalar for each phase. Gives them as the phases saw them.
std::vector<Tensor> addTraining(Trace &trace, const Recipe &recipe, ArrayRef<Tensor> losses);

} // namespace tinyc::dsl
