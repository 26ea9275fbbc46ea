#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler {

/// The points of a nest that are computed together: `height` points of `rows`, by `width` of
/// `vector`.
struct RegisterTile {
  std::optional<unsigned> vector, rows;
  int64_t lanes = 1, width = 1, height = 1;

  int64_t stepOf(unsigned loop) const { return loop == vector ? width : loop == rows ? height : 1; }
};

RegisterTile chooseTile(kernel::NestOp nest, const Machine &machine);

} // namespace tinyc::compiler
