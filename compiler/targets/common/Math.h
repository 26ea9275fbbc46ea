#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace tinyc::compiler {

/// What a target promises, beyond sums and products that are rounded to the nearest.
enum class Arithmetic : uint8_t {
  /// IEEE's division, square root and fused multiply-add.
  Fused,
  /// The same without a multiply-add.
  Unfused,
  /// Vulkan's: a multiply-add may round twice, and quotients and roots are only within a few ulp.
  Loose
};

/// Replaces elementary functions, of scalars or vectors, by arithmetic on `f32` and integers. Of
/// the `math` dialect only `absf`, `floor`, `sqrt` and, unless `Unfused`, `fma` remain.
mlir::LogicalResult expandMath(mlir::ModuleOp module, Arithmetic arithmetic);

} // namespace tinyc::compiler
