// A register tile touches rows that lie too far apart for the processor to foresee. These ask for
// them just before the tile's reduction, which hides the wait.

#pragma once

#include "compiler/targets/cpu/Levels.h"

namespace tinyc::compiler::cpu {

/// One of `shares` equal parts of what a load or store touches in `sizes` points from `corner` on.
/// Nothing for another op, or for a tensor that is likely to be in the cache.
void prefetchShare(CodeBuilder &b, const NestContext &context, Operation *access,
                   ArrayRef<Value> corner, ArrayRef<int64_t> sizes, Value share, int64_t shares);

/// What the tile at `window` reads and writes after its reduction.
void prefetchEpilogue(CodeBuilder &b, const NestContext &context, const Window &window);

/// The tile's share of what a product needs next: of the panel, the block after `block`; of the
/// other factor, the next row of tiles.
void prefetchFactors(CodeBuilder &b, const NestContext &context, const Window &window,
                     const Window &block);

} // namespace tinyc::compiler::cpu
