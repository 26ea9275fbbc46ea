#pragma once

#include "compiler/targets/gpu/emit/Point.h"

namespace tinyc::compiler::gpu {

/// The line and the column of a tile's chunk number `chunk`, which has `words` words. Neighbouring
/// chunks fall into different banks.
std::array<AffineExpr, 2> placeOfChunk(AffineExpr chunk, int64_t words, int64_t perLine,
                                       int64_t pitch);

/// Words that wait in registers for their place in workgroup memory.
struct Chunk {
  Value words;
  AffineExpr place;
  /// False for the threads that a small tile has no work for.
  Value isOwned;
};

using Staged = SmallVector<Chunk>;

void storeStaged(Frame &frame, const Staged &staged);

/// Gathers tiles of one factor of a product into workgroup memory.
class TileCopy {
public:
  /// One side of a tile is a block of the points of some loops. Those beyond the last are zeros if
  /// they are summed. Otherwise they repeat the last, and their sums are dropped.
  struct Side {
    Loops loops;
    bool isSummed;
  };

  /// The factor is `value` where all the conditions hold, and elsewhere zero. It is read `lanes`
  /// elements at a time, along the second side, and laid out as `factor` of `shape`.
  TileCopy(Frame &frame, Value value, ArrayRef<Value> conditions, std::array<Side, 2> sides,
           int64_t lanes, const TileShape &shape, unsigned factor);

  /// Starts this thread's share of a tile on its way to the words from `first` on. `origin` has the
  /// loops that are on neither side.
  void start(const Point &origin, std::array<AffineExpr, 2> blocks, AffineExpr first,
             Staged &staged);

private:
  /// Moves a point along one side, and gives the condition under which it exists.
  Value move(Point &point, unsigned side, AffineExpr place);
  Values masksAt(Point &point, Value exists);
  Value pack(ArrayRef<Value> elements);

  Frame &frame;
  Builder &b;
  Value value;
  SetVector<Value> conditions;
  std::array<Side, 2> sides;
  int64_t lanes, lines, length, pitch, perWord;
};

} // namespace tinyc::compiler::gpu
