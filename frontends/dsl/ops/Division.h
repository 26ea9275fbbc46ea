#pragma once

#include "frontends/dsl/Call.h"

namespace tinyc::dsl {

struct Division {
  Tensor quotient, remainder;
};

/// A whole quotient, in the operands' common type. An integer divisor of zero fails the run.
Division divideWhole(const Call &call, const Operand &a, const Operand &b, Rounding rounding);

} // namespace tinyc::dsl
