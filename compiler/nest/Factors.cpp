#include "compiler/nest/Factors.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

Factors::Factors(NestOp contraction, unsigned vector, const Variation &variation)
    : panel(dotOf(contraction).getRhs()), other(dotOf(contraction).getLhs()) {
  if (!variation.varies(panel, vector))
    std::swap(panel, other);
  rows = parallelLoopsOf(contraction) & ~variation.of(panel);
  columns = parallelLoopsOf(contraction) & ~variation.of(other) & ~rows;
}

std::optional<SmallVector<int64_t>> loopStridesOf(const Access &access,
                                                  const Variation &variation) {
  SmallVector<int64_t> strides;
  for (unsigned loop = 0; loop < access.map().getNumDims(); ++loop) {
    const std::optional<int64_t> stride = access.strideAlong(loop, variation);
    if (!stride)
      return std::nullopt;
    strides.push_back(*stride);
  }
  return strides;
}

std::optional<SmallVector<int64_t>> loopStridesOf(Value factor, const Variation &variation) {
  auto load = factor.getDefiningOp<LoadOp>();
  return load ? loopStridesOf({load, load.getTensor(), 0}, variation) : std::nullopt;
}

std::optional<unsigned> loopToTranspose(const Access &access, unsigned vector,
                                        const Variation &variation) {
  auto nest = cast<NestOp>(access.op->getParentOp());
  if (!access.isLoad() || !isContraction(nest) || nest.isReducing(vector))
    return std::nullopt;
  const Factors factors(nest, vector, variation);
  if (factors.panel != access.op->getResult(0) || variation.varies(factors.other, vector))
    return std::nullopt;
  const auto strides = loopStridesOf(factors.panel, variation);
  if (!strides || std::abs((*strides)[vector]) <= 1)
    return std::nullopt;
  for (auto [loop, stride] : llvm::enumerate(*strides))
    if (stride == 1 && nest.isReducing(loop))
      return loop;
  return std::nullopt;
}

} // namespace tinyc::compiler
