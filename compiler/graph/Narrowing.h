// How a part of an op's result, along one axis, follows from parts of its operands.

#pragma once

#include "compiler/graph/Graph.h"

namespace tinyc::compiler {

/// For each operand, the axis that is cut alike; nothing for an operand that is needed whole.
using OperandAxes = SmallVector<std::optional<int64_t>, 3>;

/// Nothing if the op mixes the entries along `axis` of its first result, or is a reshape.
std::optional<OperandAxes> operandAxesOf(Operation *op, int64_t axis);
/// Nothing if `loop` is in a window.
std::optional<OperandAxes> operandAxesOfLoop(tiny::ContractOp op, unsigned loop);

/// A copy of `op` on the `parts` of its operands, whose first result has that `shape`.
Value copyOnParts(OpBuilder &builder, Operation *op, ValueRange parts, ArrayRef<int64_t> shape);

} // namespace tinyc::compiler
