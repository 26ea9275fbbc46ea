// Schedules depend on the nest and the description of a device, never on the device that runs
// them, so a library's sums have one order everywhere.

#pragma once

#include "compiler/Device.h"
#include "compiler/targets/gpu/Schedule.h"

namespace tinyc::compiler::gpu {

/// The sizes of a workgroup that suit every GPU.
constexpr int64_t mostThreads = 256, fewestThreads = 32;

/// The most terms that a thread of a map-reduce adds in a row, for accuracy.
constexpr int64_t longestSum = 4096;
/// The least that is worth a workgroup of a split contraction.
constexpr int64_t shortestDepth = 256;

inline int64_t powerAbove(int64_t number) {
  return static_cast<int64_t>(llvm::PowerOf2Ceil(number));
}

MapReduce planMapReduce(kernel::NestOp nest, const Settings &settings);
/// One for each nest of a launch of rows.
SmallVector<MapReduce> planRows(kernel::LaunchOp launch, const Settings &settings);
Scattering planScattering(kernel::NestOp nest, const Settings &settings);
Streaming planStreaming(kernel::NestOp nest, const Settings &settings);

/// Empty unless the nest is a contraction whose factors are both used several times.
std::optional<Tiling> planTiling(kernel::NestOp nest, const Settings &settings);

/// What tuning may change in a tiling.
struct TileChoice {
  int64_t height, width, depth, stages;

  static TileChoice of(const Tiling &tiling) {
    return {tiling.tile.rows[0], tiling.tile.rows[1], tiling.tile.depth, tiling.stages};
  }
  auto operator<=>(const TileChoice &) const = default;
};

/// Empty unless the code generator can take that choice.
std::optional<Tiling> retile(kernel::NestOp nest, Tiling tiling, TileChoice choice,
                             const Device &device);

/// What a dot's factors may be rounded to.
Precision precisionOf(kernel::DotOp dot, const Machine &machine);

/// Into how many parts a nest's reduction is best cut.
int64_t partsFor(kernel::NestOp nest, const Settings &settings);

} // namespace tinyc::compiler::gpu
