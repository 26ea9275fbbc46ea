#pragma once

#include "compiler/Passes.h"

namespace tinyc::compiler {

/// `kernel.shuffle` in `arith` and `scf` ops, the same for every target. It ends for any operands:
/// a place out of range is clamped.
Value emitShuffle(ImplicitLocOpBuilder &b, Value place, Value size, Value key);

} // namespace tinyc::compiler
