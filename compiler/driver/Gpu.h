#pragma once

#include "compiler/driver/Driver.h"
#include "compiler/package/Package.h"

namespace tinyc::compiler {

mlir::FailureOr<std::vector<Program>> compileForGpu(mlir::ModuleOp model, const Options &options);

} // namespace tinyc::compiler
