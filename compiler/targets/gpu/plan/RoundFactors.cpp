// A factor that is stored in `f32`, as a trained weight is, would be rounded again by every
// workgroup that reads it, on its way through registers. A rounded copy goes straight to workgroup
// memory, in half the bytes.

#include "compiler/nest/Editing.h"
#include "compiler/targets/gpu/Passes.h"
#include "compiler/targets/gpu/plan/Planning.h"

using namespace mlir::kernel;

namespace tinyc::compiler::gpu {

LogicalResult roundFactors(tiny::FunctionOp function, const Settings &settings) {
  constexpr int64_t fewestReads = 256;
  // A loop's body would make the copy in every iteration.
  if (function.getKind() == tiny::FunctionKind::Body)
    return success();
  DenseMap<Value, Value> copies;
  for (NestOp nest : opsOf<NestOp>(function)) {
    const std::optional<Tiling> tiling = planTiling(nest, settings);
    if (!tiling || tiling->tile.precision != Precision::Bf16)
      continue;
    for (unsigned factor : {0, 1}) {
      auto load = dotOf(nest).getOperand(factor ^ tiling->first).getDefiningOp<LoadOp>();
      if (!load || !load->hasOneUse())
        continue;
      Value tensor = load.getTensor();
      RankedTensorType type = tiny::tensorType(tensor);
      if (!type.getElementType().isF32() || !type.hasStaticShape())
        continue;
      Value &copy = copies[tensor];
      if (!copy && productOf(nest.getExtents()) >= fewestReads * type.getNumElements()) {
        OpBuilder builder(nest);
        copy = fillTensor(builder, nest.getLoc(), type.clone(builder.getBF16Type()),
                          [&](BodyBuilder &b) { return b.load(tensor, b.loops()); });
      }
      if (copy)
        load.getTensorMutable().set(copy);
    }
  }
  return success();
}

} // namespace tinyc::compiler::gpu
