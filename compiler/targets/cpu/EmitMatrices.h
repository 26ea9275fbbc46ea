#pragma once

#include "compiler/targets/cpu/EmitNest.h"

namespace tinyc::compiler::cpu {

/// `emitNest` and `spillBytesOf`, for a schedule with `matrix`.
void emitMatrices(CodeBuilder &b, const NestContext &context, const NestArguments &arguments);
int64_t matrixBytesOf(kernel::NestOp nest, const Machine &machine);

} // namespace tinyc::compiler::cpu
