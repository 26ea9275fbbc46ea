#include "compiler/nest/Lanes.h"

#include "compiler/Architecture.h"
#include "compiler/nest/Factors.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

std::optional<LaneFactor> LaneFactor::of(NestOp nest, std::optional<unsigned> vector,
                                         const Machine &machine) {
  if (!machine.architecture->multipliesByLane || !isContraction(nest) || !vector ||
      nest.isReducing(*vector))
    return std::nullopt;
  const Variation variation(nest);
  auto load = Factors(nest, *vector, variation).other.getDefiningOp<LoadOp>();
  if (!load || variation.varies(load, *vector) || !tiny::elementOf(load.getTensor()).isF32())
    return std::nullopt;
  const Access access{load, load.getTensor(), 0};
  for (auto [loop, extent] : llvm::enumerate(nest.getExtents()))
    if (access.strideAlong(loop, variation) == 1 && !variation.varies(load.getMask(), loop) &&
        (nest.isReducing(loop) ? extent % machine.lanes == 0 : extent >= machine.lanes))
      return LaneFactor{load, static_cast<unsigned>(loop)};
  return std::nullopt;
}

} // namespace tinyc::compiler
