#pragma once

#include "compiler/targets/cuda/Target.h"
#include "compiler/targets/gpu/emit/EmitKernels.h"

namespace tinyc::compiler::cuda {

/// Takes the kernels through LLVM, in parallel, and gives each one's PTX. That runs on `arch` and
/// on all later architectures.
FailureOr<std::vector<std::string>> generate(MutableArrayRef<gpu::Kernel> kernels, int64_t arch);

/// One PTX module with the kernels of all.
std::string join(ArrayRef<std::string> modules);

} // namespace tinyc::compiler::cuda
