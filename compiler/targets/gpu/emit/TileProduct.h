#pragma once

#include "compiler/targets/gpu/Schedule.h"
#include "compiler/targets/gpu/emit/Builder.h"

namespace tinyc::compiler::gpu {

class Target;

/// How a workgroup multiplies two tiles in its memory, and which thread holds which sum.
class TileProduct {
public:
  virtual ~TileProduct() = default;

  /// A thread's sums go row by row, in runs of this many, 1, 2 or 4, at consecutive and aligned n.
  virtual int64_t run() const = 0;
  /// The (m, n) of a thread's sum number `sum`.
  virtual std::array<AffineExpr, 2> placeOf(AffineExpr thread, int64_t sum) const = 0;
  /// Adds the product of the tiles that start at the words `tiles`, both multiples of 4.
  virtual Values multiply(Builder &b, AffineExpr thread, std::array<AffineExpr, 2> tiles,
                          Values sums) const = 0;

  /// Whether a chained product can take A from the registers that the one before left it in.
  virtual bool takesRegisters() const { return false; }
  virtual Values multiplyRegisters(Builder &, AffineExpr /*thread*/, ArrayRef<Value> /*lhs*/,
                                   AffineExpr /*tile*/, Values sums) const {
    return sums;
  }
};

/// Register tiles and fused multiply-adds in `f32`, which every GPU has.
std::unique_ptr<TileProduct> makeFmaProduct(const Target &target, const TileShape &shape);

} // namespace tinyc::compiler::gpu
