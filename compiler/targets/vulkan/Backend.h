#pragma once

#include "compiler/targets/gpu/emit/EmitKernels.h"

namespace tinyc::compiler::vulkan {

/// Gives each kernel's SPIR-V module, optimised and validated for Vulkan 1.2. Works in parallel.
FailureOr<std::vector<std::string>> generate(MutableArrayRef<gpu::Kernel> kernels);

/// One module with the entry points of all.
FailureOr<std::string> join(Location location, ArrayRef<std::string> modules);

} // namespace tinyc::compiler::vulkan
