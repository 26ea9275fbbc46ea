// One thread's code for each kind of schedule, and the workgroups that run it.

#pragma once

#include "compiler/targets/gpu/Point.h"

namespace tinyc::compiler::gpu {

int64_t groupsOf(kernel::NestOp nest, const MapReduce &plan);
void emitNest(Frame &frame, const MapReduce &plan);

int64_t groupsOf(kernel::NestOp nest, const Tiling &tiling);
void emitNest(Frame &frame, const Tiling &tiling);

} // namespace tinyc::compiler::gpu
