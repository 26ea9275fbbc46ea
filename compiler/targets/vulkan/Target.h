#pragma once

#include "compiler/targets/gpu/emit/Target.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"

namespace tinyc::compiler::vulkan {

/// A kernel's workgroup memory. Its other variables are named after the built-ins that they are.
constexpr StringLiteral sharedName = "shared";
Type sharedPointerType(MLIRContext *context, int64_t bytes);

/// Emits `spirv` ops that reach memory by buffer device addresses.
std::unique_ptr<gpu::Target> makeTarget(MLIRContext &context);

} // namespace tinyc::compiler::vulkan
