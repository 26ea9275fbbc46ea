// Turns a nest's scalar body into vector code, for one register tile.

#pragma once

#include "compiler/targets/cpu/CodeBuilder.h"

namespace tinyc::compiler::cpu {

/// What stays the same for all the tiles of a nest.
struct NestContext {
  /// `outside` gives each tensor's pointer, and the value of each argument of the launch.
  NestContext(kernel::NestOp nest, const Machine &machine, IRMapping outside);

  kernel::NestOp nest;
  const Machine &machine;
  IRMapping outside;
  kernel::ScheduleAttr schedule;
  SmallVector<int64_t> extents;
  Variation variation;
  /// For each load, store and scatter: the tensor and the offset into it.
  DenseMap<Operation *, std::pair<Value, AffineExpr>> accesses;
};

/// A value is computed once for the cells that it is the same in, and as a scalar if it is the
/// same along the vector. A `Tile` is good only within the block that it starts in.
class Tile {
public:
  struct Cell {
    int64_t row, vector;
  };

  /// `origin` has the first value of each loop. `assumed` are masks known to hold throughout.
  Tile(CodeBuilder &b, const NestContext &context, ArrayRef<Value> origin, int64_t height,
       int64_t width, ArrayRef<Value> assumed = {});

  /// Row by row.
  SmallVector<Cell> cells() const;

  Value at(Value value, Cell cell);
  void define(Value value, Cell cell, Value code);
  /// Null where `mask` is sure to hold.
  Value maskAt(Value mask, Cell cell);
  /// The lanes that exist; null if all do.
  Value lanesAt(Cell cell);

  /// The elements that a load, store or scatter names.
  Value read(Operation *op, Cell cell, Value mask = {});
  /// So many consecutive elements, from the one that a load of a scalar names.
  Value readRun(kernel::LoadOp load, Cell cell, int64_t count);
  void write(Operation *op, Cell cell, Value code);

  /// Starts to fetch them into the cache, if they are consecutive.
  void prefetch(Operation *op, Cell cell);

  /// To the first of them at the origin.
  Value pointerTo(Operation *op);

  /// An expression of the loops, at the origin, and of `symbols`.
  Value evaluate(AffineExpr expr, ValueRange symbols);

private:
  struct Address {
    Value pointer;
    int64_t lanes;
  };
  using Key = std::tuple<Value, int64_t, int64_t>;

  Key keyOf(Value value, Cell cell) const;
  Value compute(Operation *op, Cell cell);
  Value isWithin(kernel::WithinOp within, Cell cell);
  Value loadTransposed(kernel::LoadOp load, Cell cell);
  Address addressOf(Operation *op, Cell cell);

  /// `expr` in terms of the origin and of `operands`, the first of which is the lane.
  AffineExpr localize(AffineExpr expr, ValueRange symbols, Cell cell);
  Value evaluateLocal(AffineExpr expr);
  bool isVector(AffineExpr local) const;

  CodeBuilder &b;
  const NestContext &context;
  Values origin, assumed;
  int64_t height, width, lanes;
  SetVector<Value> operands;
  DenseMap<Key, Value> values;
  DenseMap<AffineExpr, Value> indices;
  DenseMap<std::pair<Value, AffineExpr>, Value> pointers;
};

} // namespace tinyc::compiler::cpu
