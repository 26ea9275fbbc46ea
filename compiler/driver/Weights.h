// Which weights a library holds.

#pragma once

#include "compiler/driver/Driver.h"

namespace tinyc::compiler {

/// Puts the options' weight files into the module, or takes its own weights out of it.
mlir::LogicalResult settleWeights(mlir::ModuleOp module, const Options &options);

} // namespace tinyc::compiler
