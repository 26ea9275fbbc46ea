#pragma once

#include "compiler/Machine.h"
#include "compiler/driver/Driver.h"

namespace tinyc::compiler {

/// Takes a copy of `model` through the passes, tunes it, and writes its report, as `options` ask.
/// Null on failure.
mlir::OwningOpRef<mlir::ModuleOp> plan(mlir::ModuleOp model, const Machine &machine,
                                       const Options &options);

} // namespace tinyc::compiler
