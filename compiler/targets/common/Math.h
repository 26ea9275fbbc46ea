#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace tinyc::compiler {

/// Replaces elementary functions, of scalars or vectors, by arithmetic on `f32` and integers. Of
/// the `math` dialect only `absf`, `floor`, `sqrt` and `fma` remain. Without `hasFma`, `fma` goes
/// too, but `powf` stays for libm, since its accuracy rests on exact products.
mlir::LogicalResult expandMath(mlir::ModuleOp module, bool hasFma = true);

} // namespace tinyc::compiler
