#pragma once

#include "frontends/json/Source.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace tinyc::tool {

constexpr int64_t maxModuleBytes = 256 << 20;

/// Parses and verifies a `tiny` module, and renames its model unless `name` is empty. Gives null
/// after one of MLIR's diagnostics, or throws one of the model reader's.
mlir::OwningOpRef<mlir::ModuleOp> readModule(mlir::MLIRContext &context, const json::Source &source,
                                             llvm::StringRef name);

} // namespace tinyc::tool
