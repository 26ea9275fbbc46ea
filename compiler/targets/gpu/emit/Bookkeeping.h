// The kernels of one thread that spare the host from waiting for a step; see runtime/GpuAbi.h.

#pragma once

#include "compiler/targets/gpu/emit/Arguments.h"

namespace tinyc::compiler::gpu {

/// Whether no check has failed.
Value isHealthy(Builder &b, const Target &target, Arguments &arguments);

bool needsCheck(tiny::FunctionOp function);
void emitCheck(Builder &b, const Target &target, Arguments &arguments, tiny::FunctionOp function);
void emitFinish(Builder &b, const Target &target, Arguments &arguments, tiny::FunctionOp function);

} // namespace tinyc::compiler::gpu
