#pragma once

#include "compiler/targets/gpu/emit/Target.h"

#include <map>

namespace tinyc::compiler::gpu {

/// What all the code of one nest or launch shares.
struct Frame {
  Builder &b;
  const Target &target;
  kernel::NestOp nest;
  int64_t threads;
  AffineExpr thread, group;
  /// For each load, store and scatter that goes to memory, its tensor's address and its element's
  /// offset.
  DenseMap<Operation *, std::pair<Value, AffineExpr>> accesses{};
  /// In a launch: the team's slice, and the one element that each earlier result has in it.
  AffineExpr slice{};
  DenseMap<Value, Value> held{};
  /// Whether exponentials only go into factors that are rounded anyway.
  bool approximates = false;
  int64_t sharedWords = 0;

  void useShared(int64_t words) { sharedWords = std::max(sharedWords, words); }
};

/// The values that neighbouring points, in one block of code and with equal lanes, have in common.
using Commons = std::map<SmallVector<const void *>, Values>;

/// Emits a nest's body, on demand, at one point of its loops or at a few neighbours, the lanes.
/// Lanes share what they have in common, and go to memory together where that is contiguous and
/// aligned.
class Point {
public:
  explicit Point(Frame &frame, Commons *commons = nullptr);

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

  /// Runs the epilogue, whose reductions have been defined, without or with its stores. Those that
  /// pool are left to the caller, as are those that `isMade` refuses.
  void computeResults();
  void storeResults(function_ref<bool(kernel::StoreOp)> isMade = {});

private:
  SmallVector<const void *> keyOf(Operation *op);
  Values compute(Operation *op);
  Values computeIndex(kernel::MappedOpInterface op);
  /// `expr`, of the nest's loops and the symbols of `op`, for each lane.
  SmallVector<AffineExpr> localize(AffineExpr expr, Operation *op);
  Value addressOf(Operation *access, AffineExpr offset, Value mask);

  Frame &frame;
  Builder &b;
  Commons *commons;
  SmallVector<AffineExpr> position;
  int64_t lanes = 1, laneLoop = 0;
  DenseMap<Value, Values> known;
};

} // namespace tinyc::compiler::gpu
