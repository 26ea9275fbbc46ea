#pragma once

#include "compiler/targets/cpu/CodeBuilder.h"

namespace tinyc::compiler::cpu {

/// A matrix of words, with `stride` of them from one row to the next.
struct Words {
  Value pointer;
  int64_t stride;

  Value at(CodeBuilder &b, Value row, Value column) const {
    return b.advance(pointer, b.getF32Type(), b.add(b.mul(row, stride), column));
  }
  Value at(CodeBuilder &b, int64_t row, int64_t column) const {
    return at(b, b.index(row), b.index(column));
  }
};

/// Multiplies one tile of packed matrices, in the shape and the words of the `MatrixUnit`.
class TileProduct {
public:
  /// `left` is `rows` by `depth`, `right` is `depth` by `columns`, and `sums` are `f32`.
  struct Operands {
    Words left, right, sums;
    int64_t rows, columns;
    Value depth;
    /// Whether the product replaces the sums, or else is added to them.
    Value isFirst;
  };

  virtual ~TileProduct() = default;

  /// These enclose a function's products, so that nothing is left set up between kernels.
  virtual void start(CodeBuilder &) {}
  virtual void finish(CodeBuilder &) {}
  virtual void multiply(CodeBuilder &b, const Operands &operands) = 0;
};

/// With the sums in vector registers: by multiply-adds, or by dot products of pairs.
std::unique_ptr<TileProduct> makeVectorProduct(const Machine &machine);
std::unique_ptr<TileProduct> makeAmxProduct(const Machine &machine);

/// What `vdpbf16ps` does, in plain vectors: adds the products of each word's two halves to `sum`.
Value simulatePairProducts(CodeBuilder &b, Value sum, Value left, Value right);

} // namespace tinyc::compiler::cpu
