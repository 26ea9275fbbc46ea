#pragma once

#include "compiler/driver/Driver.h"

namespace tinyc::compiler {

/// `compile`, for a verified module and a target that is a GPU.
mlir::LogicalResult compileForGpu(mlir::ModuleOp model, const Options &options);

} // namespace tinyc::compiler
