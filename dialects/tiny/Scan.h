// Building and editing a `tiny.scan`.

#pragma once

#include "dialects/tiny/GraphBuilder.h"

namespace mlir::tiny {

/// The type of one entry of `sequence`, and of `length` values like `entry`, stacked.
RankedTensorType entryType(Value sequence);
RankedTensorType stackType(Value entry, int64_t length);

/// Until `finish`, `b` builds the body, which may use any value from outside.
class ScanBuilder {
public:
  ScanBuilder(GraphBuilder &b, int64_t length, bool reverse = false);
  ~ScanBuilder();
  ScanBuilder(const ScanBuilder &) = delete;
  ScanBuilder &operator=(const ScanBuilder &) = delete;

  /// These give the value that the body sees.
  Value carry(Value initial);
  Value entry(Value sequence);

  void update(Value carry, Value next);
  /// Gives its place among the scan's stacks.
  size_t stack(Value value);

  /// Moves what is the same in every iteration out of the loop, and passes it in as invariants.
  ScanOp finish();

private:
  GraphBuilder &b;
  OpBuilder::InsertPoint outside;
  /// Holds the body meanwhile. If that is never finished, it stays as an op that nothing uses.
  ScanOp draft;
  SmallVector<Value> carries, sequences, next, stacked;
};

/// Replaces `scan` by one that also stacks these values of its body, as its last results.
ScanOp stackAlso(ScanOp scan, ValueRange values);

/// Replaces `scan` by one without the carries, operands and results that it does not need. Gives
/// null if it needs them all.
ScanOp prune(ScanOp scan);

} // namespace mlir::tiny
