#pragma once

#include "compiler/targets/cuda/Target.h"

namespace tinyc::compiler::cuda {

/// Multiplies by `mma.sync`: factors are in tf32 or bf16, and sums in f32.
std::unique_ptr<gpu::TileProduct> makeTensorCoreProduct(const gpu::Target &target,
                                                        const gpu::TileShape &shape);

} // namespace tinyc::compiler::cuda
