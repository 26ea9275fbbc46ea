#pragma once

#include "compiler/package/Manifest.h"
#include "compiler/targets/cpu/EmitKernels.h"

namespace tinyc::compiler {

/// The nodes, arithmetic and memory traffic of a nest or a launch.
Manifest::Kernel describeKernel(Operation *op);

/// All of a planned module's manifest that is the same for every target.
using KernelLister = function_ref<void(tiny::FunctionOp, Manifest::Function &)>;
Manifest describe(ModuleOp module, KernelLister listKernels);

/// The manifest of a planned module whose kernels are `code`.
Manifest describe(ModuleOp module, const cpu::Code &code, const Machine &machine);

} // namespace tinyc::compiler
