#include "compiler/nest/Strides.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

RankedTensorType layOut(ArrayRef<int64_t> shape, Type element, ArrayRef<unsigned> order) {
  if (llvm::is_sorted(order))
    return RankedTensorType::get(shape, element);
  SmallVector<int64_t> strides(shape.size());
  int64_t stride = 1;
  for (unsigned axis : llvm::reverse(order)) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return RankedTensorType::get(shape, element, StridesAttr::get(element.getContext(), strides));
}

SmallVector<unsigned> axesByStride(Type tensor) {
  const SmallVector<int64_t> strides = stridesOf(tensor);
  auto axes = llvm::to_vector(llvm::seq<unsigned>(strides.size()));
  llvm::stable_sort(axes, [&](unsigned a, unsigned b) { return strides[a] > strides[b]; });
  return axes;
}

SmallVector<unsigned> axesFollowing(ArrayRef<AffineExpr> subscripts, ArrayRef<unsigned> loopOrder) {
  auto depth = [&](unsigned axis) {
    return llvm::find_if(llvm::reverse(loopOrder),
                         [&](unsigned loop) { return subscripts[axis].isFunctionOfDim(loop); })
        .base();
  };
  auto axes = llvm::to_vector(llvm::seq<unsigned>(subscripts.size()));
  llvm::stable_sort(axes, [&](unsigned a, unsigned b) { return depth(a) < depth(b); });
  return axes;
}

} // namespace tinyc::compiler
