// What the GPU code generator leaves to each kind of GPU.

#pragma once

#include "compiler/targets/gpu/emit/TileProduct.h"

namespace tinyc::compiler::gpu {

/// Each method emits ops of the target's own dialect at the builder's place. They are called on
/// one thread, so they may load dialects.
class Target {
public:
  virtual ~Target() = default;

  /// The most workgroups along the first axis of a grid. The second takes 65,535.
  virtual int64_t widestGrid() const = 0;

  /// These give an `i32`. Workgroups have one axis and grids two. A subgroup is a run of
  /// consecutive threads, and its size a power of two, which need not be a constant.
  virtual Value thread(Builder &b, int64_t threads) const = 0;
  virtual Value workgroup(Builder &b, unsigned axis) const = 0;
  virtual Value subgroupSize(Builder &b, int64_t threads) const = 0;

  /// `address` is an `i64` aligned to the whole type, which is `f32`, `i64`, `i32`, `i16` or `i8`,
  /// or a vector of two or four of those, of at most 16 bytes.
  virtual Value load(Builder &b, Type type, Value address) const = 0;
  virtual void store(Builder &b, Value value, Value address) const = 0;

  /// Workgroup memory is an array of `f32`, of `Kernel::sharedBytes`. `word` is an `i32` index and
  /// a multiple of the lanes, of which there are 1, 2 or 4.
  virtual Value loadShared(Builder &b, int64_t lanes, Value word) const = 0;
  virtual void storeShared(Builder &b, Value value, Value word) const = 0;
  /// Waits for the workgroup, and for its writes to workgroup memory.
  virtual void barrier(Builder &b) const = 0;
  /// The `i32` of the thread whose number differs in the bit `distance`, which is less than the
  /// subgroup's size. The whole workgroup gets here together.
  virtual Value shuffleXor(Builder &b, Value value, int64_t distance) const = 0;

  /// Copies 1, 2 or 4 words to workgroup memory, or zeros where `mask`, which may be null, is
  /// false. `address` is valid either way. A copy is complete once awaited, and after a barrier.
  virtual bool hasAsyncCopy() const { return false; }
  virtual void copyAsync(Builder &, Value /*word*/, Value /*address*/, int64_t /*words*/,
                         Value /*mask*/) const {}
  /// Ends a group of this thread's copies, and waits until only the last `pending` groups are left.
  virtual void commitCopies(Builder &) const {}
  virtual void awaitCopies(Builder &, int64_t /*pending*/) const {}

  /// The `i32` that holds two floats, each rounded to the nearest `bf16`.
  virtual Value narrowPair(Builder &b, Value low, Value high) const {
    auto widened = [&](Value x) { return arith::ExtUIOp::create(b, b.getI32Type(), b.narrow(x)); };
    Value first = widened(low);
    return b.binary<arith::OrIOp>(first, b.binary<arith::ShLIOp>(widened(high), b.i32(16)));
  }
  /// An exponential that is good enough for a factor in tf32.
  virtual Value approximateExp(Builder &b, Value x) const { return math::ExpOp::create(b, x); }

  virtual std::unique_ptr<TileProduct> productFor(const TileShape &shape) const {
    return makeFmaProduct(*this, shape);
  }
};

} // namespace tinyc::compiler::gpu
