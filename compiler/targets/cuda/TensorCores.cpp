// Each warp takes a rectangle of the tile, and sees both factors as fragments of eight rows. One
// `mma.sync` multiplies two fragments of A by one of B. Lane 4g + t supplies row g of each
// fragment, and gets the sums of row g of A's fragments with rows 2t and 2t + 1 of B's.
//
// In bf16 the lane supplies the depths 2t and 2t + 1 of every eight, which `ldmatrix` reads
// whichever way a factor lies. Those are also the sums that it got, so a chained product needs no
// memory for A.
//
// In tf32 it supplies the depths t and t + 4, and `ldmatrix` cannot transpose. But the choice of a
// fragment's rows is free, so where a factor lies along its rows up to four fragments are
// interleaved, and read by one vector load. The order of the terms is free too, so a chained
// product takes those of bf16.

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
  TensorCoreProduct(const gpu::Target &target, const gpu::TileShape &shape)
      : target(target), shape(shape), fragments{shape.rows[0] / 8, shape.rows[1] / 8} {
    // The squarer a warp's rectangle, the less it loads. A chained one has whole rows.
    for (int64_t warps = 1; warps < shape.threads / warpSize; warps *= 2)
      fragments[shape.isChained || fragments[0] > std::max<int64_t>(fragments[1], 2) ? 0 : 1] /= 2;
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
    // Only attention's scores are deeper, and both their factors lie along the depth. Unrolled,
    // their loads are hoisted until the registers spill.
    constexpr int64_t mostWords = 96;
    const int64_t words = shape.depth / shape.elementsPerWord();
    const int64_t turn = words > mostWords ? std::gcd(shape.depth, 2 * sliceDepth) : shape.depth;
    return b.loop(shape.depth / turn, sums, [&](AffineExpr count, Values next) {
      for (int64_t depth = 0; depth < turn; depth += sliceDepth) {
        const Slice lhs = loadSlice(b, 0, thread, tiles[0] + count * turn, depth);
        multiplySlices(b, lhs, loadSlice(b, 1, thread, tiles[1] + count * turn, depth), next);
      }
      return next;
    });
  }

  bool takesRegisters() const override { return true; }

  Values multiplyRegisters(Builder &b, AffineExpr thread, ArrayRef<Value> lhs, AffineExpr tile,
                           Values sums) const override {
    for (int64_t depth = 0; depth < shape.depth; depth += sliceDepth) {
      const Slice own = llvm::map_to_vector(llvm::seq(fragments[0]), [&](int64_t row) {
        return narrow(b, lhs.slice((row * shape.depth + depth) / 4, sliceDepth / 4));
      });
      multiplySlices(b, own, loadSlice(b, 1, thread, tile, depth), sums);
    }
    return sums;
  }

private:
  /// For each fragment, the lane's registers.
  using Slice = SmallVector<Values>;

  bool isTf32() const { return shape.precision == Precision::Tf32; }

  int64_t interleaved(unsigned factor) const {
    const bool isFree = isTf32() && !shape.alongDepth[factor] && !shape.isChained;
    return isFree ? std::min<int64_t>(fragments[factor], 4) : 1;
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

  Slice loadSlice(Builder &b, unsigned factor, AffineExpr thread, AffineExpr tile,
                  int64_t depth) const {
    return isTf32() ? loadFloats(b, factor, thread, tile, depth)
                    : loadPairs(b, factor, thread, tile, depth);
  }

  /// Each quarter of the warp names the lines of one matrix: two fragments, at two depths.
  Slice loadPairs(Builder &b, unsigned factor, AffineExpr thread, AffineExpr tile,
                  int64_t depth) const {
    const AffineExpr line = thread % 8, k = (thread % warpSize).floorDiv(16) * 8 + depth;
    const int64_t pitch = shape.pitchOf(factor);
    const bool transposes = !shape.alongDepth[factor];
    Slice slice;
    for (int64_t fragment = 0; fragment < fragments[factor]; fragment += 2) {
      const AffineExpr row = rowOf(factor, thread, fragment, (thread % 16).floorDiv(8) * 8);
      const AffineExpr word =
          transposes ? (k + line) * pitch + row.floorDiv(2) : (row + line) * pitch + k.floorDiv(2);
      const Values matrices = loadMatrices(b, tile + word, transposes);
      slice.append({{matrices[0], matrices[2]}, {matrices[1], matrices[3]}});
    }
    return slice;
  }

  Slice loadFloats(Builder &b, unsigned factor, AffineExpr thread, AffineExpr tile,
                   int64_t depth) const {
    const AffineExpr lane = thread % warpSize;
    const int64_t ways = interleaved(factor), pitch = shape.pitchOf(factor);
    Slice slice(fragments[factor]);
    for (int64_t fragment = 0; fragment < fragments[factor]; fragment += ways) {
      // An 8 × 8 matrix of 16-bit numbers is also an 8 × 4 matrix of floats.
      if (shape.alongDepth[factor]) {
        const AffineExpr row = rowOf(factor, thread, fragment, thread % 8);
        for (Value bits : loadMatrices(b, tile + row * pitch + lane.floorDiv(8) * 4 + depth, false))
          slice[fragment].push_back(arith::BitcastOp::create(b, b.getF32Type(), bits));
        continue;
      }
      const AffineExpr row = rowOf(factor, thread, fragment, lane.floorDiv(4));
      for (int64_t index = 0; index < sliceDepth / 4; ++index) {
        const AffineExpr k =
            shape.isChained ? thread % 4 * 2 + (index / 2 * 8 + index % 2) : thread % 4 + index * 4;
        Value word = b.evaluate(tile + (k + depth) * pitch + row, b.getI32Type());
        for (auto [way, value] : llvm::enumerate(b.unpack(target.loadShared(b, ways, word))))
          slice[fragment + way].push_back(value);
      }
    }
    return llvm::map_to_vector(slice, [&](const Values &floats) { return narrow(b, floats); });
  }

  static Values loadMatrices(Builder &b, AffineExpr word, bool transposes) {
    Value pointer = sharedPointer(b, b.evaluate(word, b.getI32Type()));
    return membersOf(
        b, NVVM::LdMatrixOp::create(b, fourOf(b.getI32Type()), pointer, 4,
                                    transposes ? NVVM::MMALayout::col : NVVM::MMALayout::row,
                                    NVVM::LdStMatrixShapeAttr::get(b.getContext(), 8, 8),
                                    NVVM::LdStMatrixEltType::B16));
  }

  /// Rounds to the nearest. Left to itself, `mma.sync` would truncate, and so shrink every product.
  Values narrow(Builder &b, ArrayRef<Value> floats) const {
    Values registers;
    for (size_t index = 0; index < floats.size(); index += shape.elementsPerWord())
      registers.push_back(isTf32()
                              ? NVVM::ConvertFloatToTF32Op::create(b, b.getI32Type(), floats[index],
                                                                   NVVM::FPRoundingMode::RNA)
                              : target.narrowPair(b, floats[index], floats[index + 1]));
    return registers;
  }

  void multiplySlices(Builder &b, const Slice &lhs, const Slice &rhs, Values &sums) const {
    for (size_t k = 0; k < lhs.front().size(); k += 2)
      for (int64_t m = 0; m < fragments[0]; m += 2)
        for (int64_t n = 0; n < fragments[1]; ++n)
          accumulate(b, {lhs[m][k], lhs[m + 1][k], lhs[m][k + 1], lhs[m + 1][k + 1]},
                     {rhs[n][k], rhs[n][k + 1]},
                     {&sums[sumOf(m, n, 0)], &sums[sumOf(m, n, 1)], &sums[sumOf(m + 1, n, 0)],
                      &sums[sumOf(m + 1, n, 1)]});
  }

  void accumulate(Builder &b, ArrayRef<Value> lhs, ArrayRef<Value> rhs,
                  std::array<Value *, 4> sums) const {
    const NVVM::MMATypes type = isTf32() ? NVVM::MMATypes::tf32 : NVVM::MMATypes::bf16;
    Value result = NVVM::MmaOp::create(
        b, fourOf(b.getF32Type()), lhs, rhs, ValueRange{*sums[0], *sums[1], *sums[2], *sums[3]},
        {16, 8, isTf32() ? 8 : 16}, std::nullopt, std::nullopt, std::array{type, type},
        std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
    for (auto [sum, value] : llvm::zip(sums, membersOf(b, result)))
      *sum = value;
  }

  const gpu::Target &target;
  gpu::TileShape shape;
  /// Of A and of B, for each warp.
  std::array<int64_t, 2> fragments;
};

} // namespace

std::unique_ptr<gpu::TileProduct> makeTensorCoreProduct(const gpu::Target &target,
                                                        const gpu::TileShape &shape) {
  return std::make_unique<TensorCoreProduct>(target, shape);
}

} // namespace tinyc::compiler::cuda
