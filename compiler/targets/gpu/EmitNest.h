// One thread's code for each kind of schedule, and the workgroups that run it.

#pragma once

#include "compiler/targets/gpu/Point.h"

namespace tinyc::compiler::gpu {

int64_t groupsOf(kernel::NestOp nest, const Sweep &sweep);
void emitNest(Frame &frame, const Sweep &sweep);

int64_t groupsOf(kernel::NestOp nest, const Tiling &tiling);
void emitNest(Frame &frame, const Tiling &tiling);

} // namespace tinyc::compiler::gpu
