// One thread's code for each kind of schedule, and the workgroups that run it.

#pragma once

#include "compiler/targets/gpu/emit/Point.h"

namespace tinyc::compiler::gpu {

int64_t groupsOf(kernel::NestOp nest, const MapReduce &plan);
void emitNest(Frame &frame, const MapReduce &plan);

int64_t groupsOf(kernel::NestOp nest, const Scattering &plan);
void emitNest(Frame &frame, const Scattering &plan);

int64_t groupsOf(kernel::NestOp nest, const Tiling &tiling);
void emitNest(Frame &frame, const Tiling &tiling);

int64_t groupsOf(kernel::NestOp nest, const Streaming &plan);
void emitNest(Frame &frame, const Streaming &plan);

int64_t groupsOf(kernel::LaunchOp rows);
void emitRows(Frame &frame, kernel::LaunchOp rows);

} // namespace tinyc::compiler::gpu
