#pragma once

#include "compiler/targets/gpu/emit/EmitKernels.h"
#include "compiler/targets/vulkan/Target.h"

namespace tinyc::compiler::vulkan {

/// Replaces the kernel's function by a SPIR-V 1.5 module with one entry point.
FailureOr<spirv::ModuleOp> convertToSpirv(gpu::Kernel &kernel);

} // namespace tinyc::compiler::vulkan
