// Arithmetic on subscripts. Knowing each loop's extent lets it undo the divisions and remainders
// that reshapes bring, which MLIR's own simplifier leaves in.

#pragma once

#include "mlir/IR/AffineMap.h"

namespace mlir::kernel {

/// Both ends included.
struct Interval {
  int64_t low, high;
};

/// A constant plus multiples of atoms: loops, symbols, and quotients and remainders by constants.
struct LinearForm {
  struct Term {
    AffineExpr atom;
    int64_t factor;

    bool isLoop() const { return isa<AffineDimExpr>(atom); }
    unsigned loop() const { return cast<AffineDimExpr>(atom).getPosition(); }
  };
  SmallVector<Term, 4> terms;
  int64_t constant = 0;

  LinearForm() = default;
  explicit LinearForm(AffineExpr expr);
  void add(AffineExpr atom, int64_t factor);
  void add(const LinearForm &other, int64_t factor);
  AffineExpr toExpr(MLIRContext *context) const;

  /// How much the value grows with `loop`, unless the loop is under a quotient or remainder.
  std::optional<int64_t> slope(unsigned loop) const;

  /// Whether a step of `outer` goes on from where `inner`, of that extent, ends.
  bool walksAsOne(unsigned outer, unsigned inner, int64_t extent) const {
    return slope(inner) && slope(outer) == *slope(inner) * extent;
  }
};

/// Loop i runs over [0, extents[i]), and symbols are not negative.
Interval rangeOf(AffineExpr expr, ArrayRef<int64_t> extents);
AffineExpr simplify(AffineExpr expr, ArrayRef<int64_t> extents);
AffineMap simplify(AffineMap map, ArrayRef<int64_t> extents);

/// The simplified sum of each subscript times its stride.
AffineExpr linearize(ArrayRef<AffineExpr> subscripts, ArrayRef<int64_t> strides,
                     ArrayRef<int64_t> extents, MLIRContext *context);

/// The subscripts of the element of `shape` at `place` in row-major order.
SmallVector<AffineExpr> delinearize(AffineExpr place, ArrayRef<int64_t> shape);

} // namespace mlir::kernel
