#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace tinyc::compiler::gpu {

/// Replaces elementary functions by arithmetic on `f32` and integers, since a GPU has no libm. Of
/// the `math` dialect only `absf`, `floor`, `sqrt` and `fma` remain.
mlir::LogicalResult expandMath(mlir::ModuleOp module);

} // namespace tinyc::compiler::gpu
