#pragma once

#include "compiler/targets/gpu/emit/Target.h"

namespace tinyc::compiler::cuda {

constexpr int64_t warpSize = 32;

/// Emits `nvvm` and `llvm` ops, for sm_80 and later.
std::unique_ptr<gpu::Target> makeTarget(MLIRContext &context);

/// Points at a word of the kernel's shared memory, whose size the launch gives.
Value sharedPointer(gpu::Builder &b, Value word);

} // namespace tinyc::compiler::cuda
