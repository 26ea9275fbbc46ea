#pragma once

#include "compiler/Manifest.h"
#include "compiler/nest/Dataflow.h"
#include "compiler/targets/cpu/EmitKernels.h"

namespace tinyc::compiler {

void describeTensor(Manifest::Tensor &tensor, StringRef name, Type type);
/// Its name, type and shape, which stay those of `tensor`.
tinyc_tensor interfaceOf(const Manifest::Tensor &tensor);

/// The nodes, arithmetic and memory traffic of a nest or a launch.
Manifest::Kernel describeKernel(const ListedKernel &listed);

/// Adds a function's kernels to its manifest. It gives the op of the function's body that runs
/// each, or null if there is none.
using KernelLister = function_ref<SmallVector<Operation *>(tiny::FunctionOp, Manifest::Function &)>;

/// All of a planned module's manifest that is the same for every target.
Manifest describe(ModuleOp module, KernelLister addKernels);

/// The manifest of a planned module whose kernels are `code`.
Manifest describe(ModuleOp module, const cpu::Code &code, const Machine &machine);

} // namespace tinyc::compiler
