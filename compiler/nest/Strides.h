// A tensor's layout as an order of its axes.

#pragma once

#include "compiler/Passes.h"

namespace tinyc::compiler {

/// Dense strides for `shape`, with its axes in `order`, outermost first.
RankedTensorType layOut(ArrayRef<int64_t> shape, Type element, ArrayRef<unsigned> order);

/// The axes of a tensor type, from the outermost in memory to the innermost.
SmallVector<unsigned> axesByStride(Type tensor);

/// The axes of `subscripts`, ordered like the innermost of each one's loops in `loopOrder`.
/// Axes that no loop walks come first.
SmallVector<unsigned> axesFollowing(ArrayRef<AffineExpr> subscripts, ArrayRef<unsigned> loopOrder);

} // namespace tinyc::compiler
