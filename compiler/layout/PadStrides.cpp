// Rows that lie a multiple of 1 KiB apart fall into four sets of the first cache, and a register
// tile or a transform walks dozens of them at once. One more cache line between them cures that.

#include "compiler/layout/StateValues.h"
#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Strides.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

static constexpr int64_t crowdedBytes = 1024, lineBytes = 64;

/// The innermost axis that `access` indexes by a constant, or else the second innermost of all if
/// it feeds a register tile.
static std::optional<unsigned> crowdedAxis(const Access &access, bool isProduct) {
  ArrayRef<int64_t> shape = tiny::shapeOf(access.tensor);
  auto axes = llvm::filter_to_vector(llvm::reverse(axesByStride(access.tensor.getType())),
                                     [&](unsigned axis) { return shape[axis] > 1; });
  if (isProduct)
    return axes.size() > 1 ? std::optional(axes[1]) : std::nullopt;
  for (unsigned axis : axes)
    if (isa<AffineConstantExpr>(access.map().getResult(axis)))
      return axis;
  return std::nullopt;
}

static RankedTensorType padded(RankedTensorType type, ArrayRef<unsigned> crowded) {
  SmallVector<int64_t> strides(type.getRank());
  int64_t stride = 1;
  for (const auto axes = axesByStride(type); unsigned axis : llvm::reverse(axes)) {
    if (llvm::is_contained(crowded, axis) && stride * elementBytes(type) % crowdedBytes == 0)
      stride += lineBytes / elementBytes(type);
    strides[axis] = stride;
    stride *= type.getDimSize(axis);
  }
  if (stride == type.getNumElements())
    return type;
  return type.cloneWithEncoding(StridesAttr::get(type.getContext(), strides));
}

LogicalResult padStrides(ModuleOp module, const Settings &) {
  llvm::MapVector<Value, SmallVector<unsigned>> crowded;
  module.walk([&](NestOp nest) {
    for (const Access &access : accessesOf(nest))
      if (isa<NestOp, tiny::ReadOp, tiny::RepeatOp>(originOf(access.tensor).getDefiningOp()))
        if (auto axis = crowdedAxis(access, isContraction(nest) && access.isLoad()))
          crowded[originOf(access.tensor)].push_back(*axis);
  });
  module.walk([&](tiny::ResultOp result) {
    if (auto *entry = crowded.find(originOf(result.getValue())); entry != crowded.end())
      entry->second.clear();
  });

  StateValues state(module);
  for (auto &[tensor, axes] : crowded)
    if (RankedTensorType type = padded(tiny::tensorType(tensor), axes); type != tensor.getType())
      state.setType(tensor, type);
  return success();
}

} // namespace tinyc::compiler
