#pragma once

#include "compiler/targets/gpu/Schedule.h"
#include "compiler/targets/gpu/Target.h"

namespace tinyc::compiler::gpu {

/// For each load, store and scatter, its tensor's address and its element's offset.
using Accesses = DenseMap<Operation *, std::pair<Value, AffineExpr>>;

/// What all the code of one nest's kernel shares.
struct Frame {
  Builder &b;
  const Target &target;
  kernel::NestOp nest;
  AffineExpr thread, group;
  Accesses accesses;
  int64_t sharedWords = 0;
};

/// Emits a nest's body, on demand, at one point of its loops or at a few neighbours, the lanes.
/// Lanes share what they have in common, and go to memory together where that is contiguous and
/// aligned.
class Point {
public:
  explicit Point(Frame &frame);

  /// Sets `loops` to the point number `place` of theirs, counting in runs of `lanes`.
  void moveTo(ArrayRef<int64_t> loops, AffineExpr place, int64_t lanes = 1);

  /// One value per lane.
  Values at(Value value);
  void define(Value value, ArrayRef<Value> lanes);

  /// The address of a load's or a store's lanes, if they are consecutive and aligned. Where `mask`
  /// is false it is that of the tensor's start.
  Value commonAddress(Operation *access, Value mask = {});
  Values read(Operation *access, ArrayRef<Value> masks = {});
  void write(Operation *access, ArrayRef<Value> values);

  /// Runs the epilogue, whose reductions have been defined.
  void storeResults();

private:
  Values compute(Operation *op);
  Values computeIndex(kernel::MappedOpInterface op);
  /// `expr`, of the nest's loops and the symbols of `op`, for each lane.
  SmallVector<AffineExpr> localize(AffineExpr expr, Operation *op);
  Value addressOf(Operation *access, AffineExpr offset, Value mask);

  Frame &frame;
  Builder &b;
  SmallVector<AffineExpr> position;
  int64_t lanes = 1, laneLoop = 0;
  DenseMap<Value, Values> known;
};

} // namespace tinyc::compiler::gpu
