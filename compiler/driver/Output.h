// Writes `Options::output`, if there is one. Errors are reported at the model.

#pragma once

#include "compiler/driver/Driver.h"
#include "compiler/package/Package.h"

namespace tinyc::compiler {

mlir::LogicalResult writeOutput(mlir::ModuleOp model, llvm::StringRef contents,
                                const Options &options);

/// For the kinds of output that are linked with the runtime.
mlir::LogicalResult writeOutput(mlir::ModuleOp model, llvm::ArrayRef<Program> programs,
                                const Options &options);

} // namespace tinyc::compiler
