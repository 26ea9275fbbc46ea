// Reductions that are made in parts, which a second nest combines.

#pragma once

#include "compiler/nest/Editing.h"

namespace tinyc::compiler {

/// Leaves a reducing nest to store only its reductions, as part 0 of tensors with `parts` parts
/// along their first axis, and returns it. A new nest after it combines the parts in order, and
/// takes over the epilogue and the results. The caller has to make the nest compute every part.
kernel::NestOp storePartials(kernel::NestOp nest, int64_t parts);

/// Points the stores of such a nest at `part`, an expression of its loops and of `symbols`.
void selectPart(kernel::NestOp partial, AffineExpr part, ValueRange symbols = {});

/// Cuts one of a nest's reducing loops into about `parts`, which become a parallel loop.
void splitReduction(kernel::NestOp nest, int64_t parts);

} // namespace tinyc::compiler
