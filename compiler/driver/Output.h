#pragma once

#include "compiler/driver/Driver.h"
#include "compiler/package/Package.h"

namespace tinyc::compiler {

/// Nothing for an output that is only code.
std::optional<PackageKind> packageKindOf(Emit emit);

/// Writes the options' output, if they name one: a package, or else the first program's objects.
mlir::LogicalResult writeOutput(mlir::ModuleOp model, llvm::ArrayRef<Program> programs,
                                const Options &options);

} // namespace tinyc::compiler
