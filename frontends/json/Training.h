// The `train` key of a model file.

#pragma once

#include "frontends/json/Attributes.h"

namespace tinyc::json {

Type trainingType();

/// Throws a `Diagnostic` unless `train` has a loss and an optimizer, or else phases.
void checkTraining(const Value &train);

/// `train` has been evaluated and checked. Throws a `Diagnostic` or the DSL's `Error`.
Recipe readRecipe(const Value &train);

} // namespace tinyc::json
