// The two factors of a product that is vectorised along one of its parallel loops.

#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler {

struct Factors {
  Factors(kernel::NestOp contraction, unsigned vector, const Variation &variation);

  /// The panel changes along the vector. The other factor is broadcast, unless it does too.
  Value panel, other;
  /// The parallel loops that leave the panel as it is, and those that change it alone.
  LoopSet rows, columns;
};

/// How far each loop moves through the tensor; nothing unless the strides are even, and `factor` is
/// a load.
std::optional<SmallVector<int64_t>> loopStridesOf(const Access &access, const Variation &variation);
std::optional<SmallVector<int64_t>> loopStridesOf(Value factor, const Variation &variation);

/// The reducing loop that `access` is contiguous along, if it is the panel and not contiguous along
/// `vector`. The product can then transpose it block by block, as it packs.
std::optional<unsigned> loopToTranspose(const Access &access, unsigned vector,
                                        const Variation &variation);

} // namespace tinyc::compiler
