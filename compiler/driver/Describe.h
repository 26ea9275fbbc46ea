#pragma once

#include "compiler/package/Manifest.h"
#include "compiler/targets/cpu/EmitKernels.h"

namespace tinyc::compiler {

/// The manifest of a planned module whose kernels are `code`.
Manifest describe(ModuleOp module, const cpu::Code &code, const Machine &machine);

} // namespace tinyc::compiler
