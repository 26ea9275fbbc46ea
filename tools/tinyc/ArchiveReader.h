#pragma once

#include "frontends/json/Reader.h"

namespace tinyc::tool {

/// Builds the module that predicts with the `.pt2` archive of this name. Of the defines, `batch` is
/// a number and each other one an input's shape. Throws a `Diagnostic`.
mlir::OwningOpRef<mlir::ModuleOp> readArchive(mlir::MLIRContext &context,
                                              const json::Source &archive,
                                              const json::ReadOptions &options);

} // namespace tinyc::tool
