// Each warp takes a rectangle of the tile, and sees both factors as fragments of eight rows. One
// `mma.sync` multiplies two fragments of A by one of B. Lane 4g + t supplies row g of each fragment
// at the depths t, t + 4, …, and gets the sums of row g of A's fragments with rows 2t and 2t + 1 of
// B's.
//
// The order of a sum's terms is free, so bf16 takes the same depths as tf32, in pairs. So is the
// choice of a fragment's rows, which lets a lane read 16 bytes at a time whichever way a factor
// lies:
//
//   along the depth   A fragment is consecutive rows, read by `ldmatrix`. The pitch is an odd
//                     multiple of 4 words, so its rows cover the 32 banks once.
//   along the rows    Up to four fragments are interleaved, and read by one vector load. The pitch
//                     is an odd multiple of 8 words, so each t has a quarter of the banks.

#include "compiler/targets/cuda/TensorCores.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace tinyc::compiler::cuda {
namespace {

using gpu::Builder;

/// The depth that is loaded at a time: one step in bf16, or two in tf32.
constexpr int64_t sliceDepth = 16;

Values membersOf(Builder &b, Value structure) {
  Values members;
  for (size_t index : llvm::seq(cast<LLVM::LLVMStructType>(structure.getType()).getBody().size()))
    members.push_back(LLVM::ExtractValueOp::create(b, structure, static_cast<int64_t>(index)));
  return members;
}

Type fourOf(Type type) {
  return LLVM::LLVMStructType::getLiteral(type.getContext(), {type, type, type, type});
}

class TensorCoreProduct : public gpu::TileProduct {
public:
  TensorCoreProduct(const gpu::Target &target, const gpu::TileShape &shape, Precision precision)
      : target(target), shape(shape), precision(precision),
        fragments{shape.rows[0] / 8, shape.rows[1] / 8} {
    // The squarer a warp's rectangle, the less it loads.
    for (int64_t warps = 1; warps < shape.threads / warpSize; warps *= 2)
      fragments[fragments[0] > std::max<int64_t>(fragments[1], 2) ? 0 : 1] /= 2;
  }

  int64_t pitch(unsigned factor) const override {
    return shape.alongDepth[factor] ? shape.depth + 4 : shape.rows[factor] + 8;
  }

  int64_t run() const override { return interleaved(1) > 1 ? 4 : 2; }

  std::array<AffineExpr, 2> placeOf(AffineExpr thread, int64_t sum) const override {
    const int64_t perRow = 2 * fragments[1], adjacent = 2 * interleaved(1), column = sum % perRow;
    return {rowOf(0, thread, sum / perRow, (thread % warpSize).floorDiv(4)),
            rowOf(1, thread, column / adjacent * interleaved(1), thread % 4 * 2) +
                column % adjacent};
  }

  Values multiply(Builder &b, AffineExpr thread, std::array<AffineExpr, 2> tiles,
                  Values sums) const override {
    for (int64_t depth = 0; depth < shape.depth; depth += sliceDepth) {
      const SmallVector<Values> lhs = loadSlice(b, 0, thread, tiles[0], depth);
      const SmallVector<Values> rhs = loadSlice(b, 1, thread, tiles[1], depth);
      for (size_t k = 0; k < lhs.front().size(); k += 2)
        for (int64_t m = 0; m < fragments[0]; m += 2)
          for (int64_t n = 0; n < fragments[1]; ++n)
            accumulate(b, {lhs[m][k], lhs[m + 1][k], lhs[m][k + 1], lhs[m + 1][k + 1]},
                       {rhs[n][k], rhs[n][k + 1]},
                       {&sums[sumOf(m, n, 0)], &sums[sumOf(m, n, 1)], &sums[sumOf(m + 1, n, 0)],
                        &sums[sumOf(m + 1, n, 1)]});
    }
    return sums;
  }

private:
  int64_t interleaved(unsigned factor) const {
    return shape.alongDepth[factor] ? 1 : std::min<int64_t>(fragments[factor], 4);
  }

  /// The tile's row that is `member` of one of this warp's fragments.
  AffineExpr rowOf(unsigned factor, AffineExpr thread, int64_t fragment, AffineExpr member) const {
    const int64_t across = shape.rows[1] / (8 * fragments[1]), ways = interleaved(factor);
    const AffineExpr warp = thread.floorDiv(warpSize);
    const AffineExpr first =
        (factor == 0 ? warp.floorDiv(across) : warp % across) * (8 * fragments[factor]);
    return first + member * ways + (fragment / ways * ways * 8 + fragment % ways);
  }

  /// The number of a lane's sum for A's fragment `m` and the row 2t + `odd` of B's fragment `n`.
  int64_t sumOf(int64_t m, int64_t n, int64_t odd) const {
    const int64_t ways = interleaved(1);
    return m * 2 * fragments[1] + (n / ways * 2 + odd) * ways + n % ways;
  }

  /// For each fragment, the lane's registers of the slice that starts at `depth`.
  SmallVector<Values> loadSlice(Builder &b, unsigned factor, AffineExpr thread, AffineExpr tile,
                                int64_t depth) const {
    const AffineExpr lane = thread % warpSize;
    const int64_t ways = interleaved(factor);
    SmallVector<Values> slice(fragments[factor]);
    for (int64_t fragment = 0; fragment < fragments[factor]; fragment += ways) {
      if (shape.alongDepth[factor]) {
        const AffineExpr row = rowOf(factor, thread, fragment, thread % 8);
        slice[fragment] =
            loadMatrices(b, tile + row * pitch(factor) + lane.floorDiv(8) * 4 + depth);
        continue;
      }
      const AffineExpr row = rowOf(factor, thread, fragment, lane.floorDiv(4));
      for (int64_t k = depth; k < depth + sliceDepth; k += 4) {
        Value word = b.evaluate(tile + (thread % 4 + k) * pitch(factor) + row, b.getI32Type());
        for (auto [way, value] : llvm::enumerate(b.unpack(target.loadShared(b, ways, word))))
          slice[fragment + way].push_back(value);
      }
    }
    return llvm::map_to_vector(slice, [&](const Values &floats) { return narrow(b, floats); });
  }

  /// An 8 × 8 matrix of 16-bit numbers is also an 8 × 4 matrix of floats.
  static Values loadMatrices(Builder &b, AffineExpr word) {
    Value matrices = NVVM::LdMatrixOp::create(
        b, fourOf(b.getI32Type()), sharedPointer(b, b.evaluate(word, b.getI32Type())), 4,
        NVVM::MMALayout::row, NVVM::LdStMatrixShapeAttr::get(b.getContext(), 8, 8),
        NVVM::LdStMatrixEltType::B16);
    return llvm::map_to_vector(membersOf(b, matrices), [&](Value bits) -> Value {
      return arith::BitcastOp::create(b, b.getF32Type(), bits);
    });
  }

  /// Rounds to the nearest. Left to itself, `mma.sync` would truncate, and so shrink every product.
  Values narrow(Builder &b, const Values &floats) const {
    Values registers;
    if (precision == Precision::Tf32) {
      for (Value value : floats)
        registers.push_back(NVVM::ConvertFloatToTF32Op::create(b, b.getI32Type(), value,
                                                               NVVM::FPRoundingMode::RNA));
      return registers;
    }
    for (size_t index = 0; index < floats.size(); index += 2) {
      Value pair = NVVM::ConvertF32x2ToBF16x2Op::create(b, VectorType::get(2, b.getBF16Type()),
                                                        floats[index + 1], floats[index], Value(),
                                                        NVVM::FPRoundingMode::RN);
      registers.push_back(LLVM::BitcastOp::create(b, b.getI32Type(), pair));
    }
    return registers;
  }

  void accumulate(Builder &b, ArrayRef<Value> lhs, ArrayRef<Value> rhs,
                  std::array<Value *, 4> sums) const {
    const bool isTf32 = precision == Precision::Tf32;
    const NVVM::MMATypes type = isTf32 ? NVVM::MMATypes::tf32 : NVVM::MMATypes::bf16;
    Value result = NVVM::MmaOp::create(
        b, fourOf(b.getF32Type()), lhs, rhs, ValueRange{*sums[0], *sums[1], *sums[2], *sums[3]},
        {16, 8, isTf32 ? 8 : 16}, std::nullopt, std::nullopt, std::array{type, type},
        std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
    for (auto [sum, value] : llvm::zip(sums, membersOf(b, result)))
      *sum = value;
  }

  const gpu::Target &target;
  gpu::TileShape shape;
  Precision precision;
  /// Of A and of B, for each warp.
  std::array<int64_t, 2> fragments;
};

} // namespace

std::unique_ptr<gpu::TileProduct>
makeTensorCoreProduct(const gpu::Target &target, const gpu::TileShape &shape, Precision precision) {
  return std::make_unique<TensorCoreProduct>(target, shape, precision);
}

} // namespace tinyc::compiler::cuda
