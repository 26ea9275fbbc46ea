#pragma once

#include "compiler/targets/gpu/Builder.h"

namespace tinyc::compiler::gpu {

class Target;

/// One step of a workgroup through a contraction: C[m, n] += A[m, k] · B[n, k].
struct TileShape {
  /// Of A, then of B: 16, 32, 64 or 128.
  std::array<int64_t, 2> rows;
  /// 8, 16 or 32; at least 16 on a machine with tensor cores.
  int64_t depth;
  /// A power of two from 32 to 256, with 8 to 64 sums each.
  int64_t threads;
  /// In workgroup memory a factor's element (row, k) is at `row · pitch + k` if this is set, and
  /// otherwise at `k · pitch + row`: whichever way it is contiguous in global memory.
  std::array<bool, 2> alongDepth;

  int64_t sumsPerThread() const { return rows[0] * rows[1] / threads; }
};

/// How a workgroup multiplies two tiles of `f32` in its memory, and which thread holds which sum.
class TileProduct {
public:
  virtual ~TileProduct() = default;

  static constexpr int64_t mostPadding = 8;

  /// In words, for factor 0 or 1: a line's length plus 0, 4 or 8.
  virtual int64_t pitch(unsigned factor) const = 0;
  /// A thread's sums come in runs of this many, 1, 2 or 4, at consecutive and aligned n.
  virtual int64_t run() const = 0;
  /// The (m, n) of a thread's sum number `sum`.
  virtual std::array<AffineExpr, 2> placeOf(AffineExpr thread, int64_t sum) const = 0;
  /// Adds the product of the tiles that start at the words `tiles`, both multiples of 4.
  virtual Values multiply(Builder &b, AffineExpr thread, std::array<AffineExpr, 2> tiles,
                          Values sums) const = 0;
};

/// Register tiles and fused multiply-adds, which every GPU has.
std::unique_ptr<TileProduct> makeFmaProduct(const Target &target, const TileShape &shape);

} // namespace tinyc::compiler::gpu
