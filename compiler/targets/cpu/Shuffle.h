#pragma once

#include "compiler/targets/cpu/CodeBuilder.h"

namespace tinyc::compiler::cpu {

/// `kernel.shuffle` on scalars. It ends for any operands: a place out of range is clamped.
Value emitShuffle(CodeBuilder &b, Value place, Value size, Value key);

} // namespace tinyc::compiler::cpu
