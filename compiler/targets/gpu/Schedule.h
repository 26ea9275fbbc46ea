// How a nest is shared among a GPU's threads. `--schedule-gpu-nests` gives every nest one of the
// two kinds of schedule, as an attribute. Lists of loops are outermost first, and are walked as
// one.

#pragma once

#include "compiler/targets/gpu/TileProduct.h"

namespace tinyc::compiler::gpu {

using Loops = SmallVector<int64_t>;

/// Each point of the parallel loops goes to a team of threads, who take the points of the reducing
/// loops in turn. Neighbouring threads walk the loop that is contiguous in memory.
struct MapReduce {
  static constexpr StringLiteral name = "map_reduce";

  Loops parallel, reducing;
  /// Of a workgroup, and of a team.
  int64_t threads = 1, team = 1;
  /// A thread takes `lanes` points at a time of the last parallel loop, or of the last reducing
  /// one.
  int64_t lanes = 1;
  bool alongReduction = false;
  /// A scatter's target axis is cut into this many segments, each with a thread of its own.
  int64_t segments = 1;

  int64_t parallelLanes() const { return alongReduction ? 1 : lanes; }
  int64_t reducingLanes() const { return alongReduction ? lanes : 1; }

  void forFields(auto &&visit) {
    visit("parallel", parallel);
    visit("reducing", reducing);
    visit("threads", threads);
    visit("team", team);
    visit("lanes", lanes);
    visit("along_reduction", alongReduction);
    visit("segments", segments);
  }
};

/// A contraction as a batch of matrix products, of which each workgroup computes one tile.
struct Tiling {
  static constexpr StringLiteral name = "tiling";

  Loops batch, depth;
  /// The loops that only A walks, and those that only B does.
  std::array<Loops, 2> rows;
  /// The operand of the `kernel.dot` that is A.
  int64_t first = 0;
  TileShape tile = {};
  /// How many elements of each factor are copied together.
  std::array<int64_t, 2> lanes = {1, 1};

  void forFields(auto &&visit) {
    visit("batch", batch);
    visit("m", rows[0]);
    visit("n", rows[1]);
    visit("k", depth);
    visit("a", first);
    visit("a_along_k", tile.alongDepth[0]);
    visit("a_lanes", lanes[0]);
    visit("b_along_k", tile.alongDepth[1]);
    visit("b_lanes", lanes[1]);
    visit("threads", tile.threads);
    visit("tile_m", tile.rows[0]);
    visit("tile_n", tile.rows[1]);
    visit("tile_k", tile.depth);
  }
};

std::optional<MapReduce> mapReduceOf(kernel::NestOp nest);
std::optional<Tiling> tilingOf(kernel::NestOp nest);

/// The points of some of a nest's loops.
int64_t pointsOf(kernel::NestOp nest, ArrayRef<int64_t> loops);

/// No thread repeats its loops more often than this, all counted together: Mesa's lavapipe
/// silently ends a shader's loops after 65,535 iterations.
constexpr int64_t mostIterations = 1 << 15;

/// Cuts reductions into parts, until the device has enough to do and no thread has too much.
LogicalResult splitReductions(tiny::FunctionOp function, const Settings &settings);

/// Gives each nest a tiling, if it is a contraction that reuses both factors, or else a map-reduce.
LogicalResult scheduleNests(tiny::FunctionOp function, const Settings &settings);

} // namespace tinyc::compiler::gpu
