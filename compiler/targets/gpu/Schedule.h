// How a nest is shared among a GPU's threads. `--schedule-gpu-nests` gives every nest one of these
// schedules, as an attribute. Lists of loops are outermost first, and are walked as one.

#pragma once

#include "compiler/nest/Nest.h"

#include <variant>

namespace tinyc::compiler::gpu {

using Loops = SmallVector<int64_t>;

/// Each point of the parallel loops goes to a team of threads, who take the points of the reducing
/// loops in turn. Neighbouring threads walk the loop that is contiguous in memory.
///
/// In a launch a team takes one slice through all the nests, and shares out the parallel loops too.
struct MapReduce {
  static constexpr StringLiteral name = "map_reduce";

  Loops parallel, reducing;
  /// Of a workgroup, and of a team.
  int64_t threads = 1, team = 1;
  /// A thread takes `lanes` points at a time of the last parallel loop, or of the last reducing
  /// one.
  int64_t lanes = 1;
  bool alongReduction = false;
  /// It also takes `rows` neighbours along the parallel loop before the last, and `unroll` terms in
  /// each iteration. What those have in common is loaded once.
  int64_t rows = 1, unroll = 1;

  int64_t parallelLanes() const { return alongReduction ? 1 : lanes; }
  int64_t reducingLanes() const { return alongReduction ? lanes : 1; }

  void forFields(auto &&visit) {
    visit("parallel", parallel);
    visit("reducing", reducing);
    visit("threads", threads);
    visit("team", team);
    visit("lanes", lanes);
    visit("along_reduction", alongReduction);
    visit("rows", rows);
    visit("unroll", unroll);
  }
};

/// A workgroup owns a segment of a scatter's target axis, at one point of the `outer` loops and at
/// `columns` runs of lanes of the `inner` ones. Its other threads share the segment's entries.
struct Scattering {
  static constexpr StringLiteral name = "scattering";

  Loops outer, inner, reducing;
  int64_t threads = 1, columns = 1, lanes = 1, segments = 1;
  /// Whether its threads first pick out together the terms that fall into the segment.
  bool sifts = false;
  /// The terms or entries in each iteration of a loop.
  int64_t unroll = 1;

  void forFields(auto &&visit) {
    visit("outer", outer);
    visit("inner", inner);
    visit("reducing", reducing);
    visit("threads", threads);
    visit("columns", columns);
    visit("lanes", lanes);
    visit("segments", segments);
    visit("sifts", sifts);
    visit("unroll", unroll);
  }
};

/// One step of a workgroup through a contraction: C[m, n] += A[m, k] · B[n, k].
struct TileShape {
  /// Of A, then of B: multiples of 16.
  std::array<int64_t, 2> rows;
  /// A multiple of 8, and on tensor cores of 16.
  int64_t depth;
  /// A power of two from 32 to 256, with up to 64 sums each.
  int64_t threads;
  /// In workgroup memory a factor's element (row, k) is in line `row` if this is set, and otherwise
  /// in line `k`: whichever way it is contiguous in global memory.
  std::array<bool, 2> alongDepth;
  /// Of the factors.
  Precision precision = Precision::F32;
  /// In attention, where one product's sums are the next one's A. A thread then has two rows, which
  /// it shares with its three neighbours, and B's pitch is the same whichever way it is read.
  bool isChained = false;

  int64_t sumsPerThread() const { return rows[0] * rows[1] / threads; }
  int64_t elementsPerWord() const { return precision == Precision::Bf16 ? 2 : 1; }

  /// A factor's tile, in lines of so many elements.
  int64_t linesOf(unsigned factor) const { return alongDepth[factor] ? rows[factor] : depth; }
  int64_t lengthOf(unsigned factor) const { return alongDepth[factor] ? depth : rows[factor]; }
  /// In words. The padding spreads what neighbouring threads read over the memory's banks.
  int64_t pitchOf(unsigned factor) const;
  int64_t wordsOf(unsigned factor) const { return linesOf(factor) * pitchOf(factor); }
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
  /// The steps whose tiles are in workgroup memory, or on their way there.
  int64_t stages = 2;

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
    visit("precision", tile.precision);
    visit("stages", stages);
    visit("threads", tile.threads);
    visit("tile_m", tile.rows[0]);
    visit("tile_n", tile.rows[1]);
    visit("tile_k", tile.depth);
  }
};

/// A workgroup keeps a block of attention's rows, with all their columns, and streams blocks of
/// terms past them.
struct Streaming {
  static constexpr StringLiteral name = "streaming";

  int64_t rows = 0, terms = 0;
  /// The features, and the columns, rounded up.
  int64_t width = 0;
  int64_t stages = 1;
  Precision precision = Precision::F32;

  /// The product that gives scores, and the one that sums over them.
  TileShape scoring() const {
    return {{rows, terms}, width, 2 * rows, {true, true}, precision, true};
  }
  TileShape summing() const {
    return {{rows, width}, terms, 2 * rows, {true, false}, precision, true};
  }

  void forFields(auto &&visit) {
    visit("rows", rows);
    visit("terms", terms);
    visit("width", width);
    visit("stages", stages);
    visit("precision", precision);
  }
};

using Schedule = std::variant<MapReduce, Scattering, Tiling, Streaming>;

void attach(kernel::NestOp nest, Schedule schedule);
Schedule scheduleOf(kernel::NestOp nest);

/// The points of some of a nest's loops.
int64_t pointsOf(kernel::NestOp nest, ArrayRef<int64_t> loops);

/// The stores that `--pool-sums` has given a product, each of a sum over a tile's rows.
SmallVector<kernel::StoreOp> poolingStoresOf(kernel::NestOp nest);

/// The tiles of rows and lanes that the parallel loops have.
int64_t outputsOf(kernel::NestOp nest, const MapReduce &plan);

/// The tiles along the batch, m and n.
std::array<int64_t, 3> tilesOf(kernel::NestOp nest, const Tiling &tiling);

} // namespace tinyc::compiler::gpu
