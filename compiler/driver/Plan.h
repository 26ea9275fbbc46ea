#pragma once

#include "compiler/driver/Driver.h"
#include "compiler/tune/TuneTiles.h"

namespace tinyc::compiler {

/// Takes a copy of `model` through the passes, tunes it, and writes its report, as `options` ask.
/// Null on failure. Tuning for a GPU needs `runTrial`.
mlir::OwningOpRef<mlir::ModuleOp> plan(mlir::ModuleOp model, const Machine &machine,
                                       const Options &options, tune::RunTrial runTrial = {});

} // namespace tinyc::compiler
