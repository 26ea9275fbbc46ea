// What a recipe adds to the model's graph in a training step.

#pragma once

#include "frontends/dsl/Trace.h"

namespace tinyc::dsl {

/// Refuses a recipe that is wrong for any model.
void checkRecipe(const Recipe &recipe);

/// Adds the gradients of the scalar `loss`, their clipping, the rates and the updates.
void addTraining(Trace &trace, const Recipe &recipe, Tensor loss);

} // namespace tinyc::dsl
