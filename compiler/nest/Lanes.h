#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler {

/// Where multiply-adds take a factor by lane, a product loads its scalar factor as vectors, along
/// its rows or along its sum.
struct LaneFactor {
  /// Empty unless the product is vectorised along a parallel loop, and its other factor is `f32` in
  /// memory that some loop walks element by element.
  static std::optional<LaneFactor> of(kernel::NestOp nest, std::optional<unsigned> vector,
                                      const Machine &machine);

  kernel::LoadOp load;
  unsigned loop;
};

} // namespace tinyc::compiler
