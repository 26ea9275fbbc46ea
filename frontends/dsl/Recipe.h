// What can be said of a recipe without the model.

#pragma once

#include "frontends/dsl/Trace.h"

namespace tinyc::dsl {

/// Refuses a recipe that is wrong for any model.
void checkRecipe(const Recipe &recipe);

/// Those of the recipe, or the one that a plain recipe stands for, which names no loss.
std::vector<Phase> phasesOf(const Recipe &recipe);

} // namespace tinyc::dsl
