#pragma once

#include "compiler/graph/Graph.h"

namespace tinyc::compiler {

/// What the gradient `g` of `result` adds to the gradient of its op's `operand`. Null where no
/// gradient flows. Ties and kinks go as they do in PyTorch.
Value pullBack(tiny::GraphBuilder &b, OpResult result, unsigned operand, Value g);

} // namespace tinyc::compiler
