// The initial values of parameters and buffers.

#pragma once

#include "frontends/dsl/Call.h"

namespace tinyc::dsl {

/// The inputs that each output of a weight of this shape sums over.
int64_t fanIn(const Shape &shape);

/// Refuses an `init` that makes no sense, or none for this shape.
void checkInit(const Call &call, const Init &init, const Shape &shape);

/// Writes the initial value of each declared piece of state that does not start at zero.
void writeInitialState(Trace &trace);

} // namespace tinyc::dsl
