#pragma once

#include "compiler/Passes.h"

#include "mlir/Pass/PassManager.h"

namespace tinyc::compiler {

/// Adds the passes that take a front end's module to scheduled kernels with their memory planned.
void buildPipeline(OpPassManager &manager, const Settings &settings);

/// For `tinyc-opt`: registers each pass by its flag, and `--compile` for the whole pipeline.
/// `settings` is asked for once the command line has been read.
void registerPasses(Settings (*settings)());

} // namespace tinyc::compiler
