#pragma once

#include "frontends/dsl/Call.h"

namespace tinyc::dsl {

/// Boxes, with a tensor for each coordinate, so that vectors run from box to box.
struct Boxes {
  /// Refuses any shape but […, N, 4].
  static Boxes of(const Call &call, const Operand &corners);

  Boxes map(llvm::function_ref<Tensor(Tensor)> function) const {
    return {function(x1), function(y1), function(x2), function(y2)};
  }
  Tensor area() const { return (x2 - x1) * (y2 - y1); }

  Tensor x1, y1, x2, y2;
};

} // namespace tinyc::dsl
