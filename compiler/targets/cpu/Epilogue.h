#pragma once

#include "compiler/targets/cpu/Levels.h"

namespace tinyc::compiler::cpu {

/// How many vectors to compute side by side. One alone would wait for each step of a long
/// polynomial.
int64_t vectorsAtOnce(kernel::NestOp nest);

/// All that follows a tile's reductions. Their `sums` are listed by row, then vector, then
/// reduction.
void emitStores(CodeBuilder &b, const NestContext &context, const Window &window,
                ArrayRef<Value> sums, Value isFirstRound);

} // namespace tinyc::compiler::cpu
