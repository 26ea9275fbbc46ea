#pragma once

#include "compiler/graph/Graph.h"

namespace tinyc::compiler {

/// The two numbers of a tensor that has one where its last index is at most the one before, and the
/// other everywhere else.
struct Triangle {
  double lower, upper;
};

/// Recognises a triangle that is made from positions and constants, as with `tril` or `arange`.
std::optional<Triangle> triangleOf(Value value);

} // namespace tinyc::compiler
