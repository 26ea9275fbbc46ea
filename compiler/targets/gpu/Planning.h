// Schedules depend on the nest and the target alone, never on the device that runs them, so a sum
// has one order everywhere.

#pragma once

#include "compiler/targets/gpu/Schedule.h"

namespace tinyc::compiler::gpu {

/// What fills a large GPU, and the size of a workgroup that suits them all.
constexpr int64_t enoughThreads = 1 << 15, enoughGroups = 256, mostThreads = 256,
                  fewestThreads = 32;

/// The most terms that a thread of a map-reduce adds in a row, for accuracy.
constexpr int64_t longestSum = 4096;
/// The least that is worth a workgroup of a split contraction.
constexpr int64_t shortestDepth = 256;

MapReduce planMapReduce(kernel::NestOp nest, const Settings &settings);

/// Empty unless the nest is a contraction whose factors are both used several times.
std::optional<Tiling> planTiling(kernel::NestOp nest, const Settings &settings);

} // namespace tinyc::compiler::gpu
