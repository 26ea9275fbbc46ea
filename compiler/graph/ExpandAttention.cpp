// Short attention is fastest with whole rows of scores, which later passes keep in the cache. Long
// attention stays an op through autodiff, and then becomes a loop over blocks.

#include "compiler/graph/Graph.h"
#include "dialects/tiny/Attention.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

/// The op's own derivative leaves the mask out, and cannot be differentiated in turn.
static bool needsGeneralDerivative(AttentionOp op, ArrayRef<GradOp> grads) {
  const bool mayLearnMask = op.getMask() && elementOf(op.getMask()).isF32();
  return llvm::any_of(grads, [&](GradOp grad) {
    if (mayLearnMask) {
      const SetVector<Operation *> sources = ancestorsOf(op.getMask());
      if (llvm::any_of(grad.getWrt(), [&](Value x) { return sources.contains(x.getDefiningOp()); }))
        return true;
    }
    return !llvm::all_of(grad->getUsers(), llvm::IsaPred<StepGradientOp>) &&
           ancestorsOf(grad.getOf()).contains(op);
  });
}

LogicalResult expandShortAttention(FunctionOp function, const Settings &) {
  constexpr int64_t mostScoresPerHead = 1 << 20;
  const SmallVector<GradOp> grads = opsOf<GradOp>(function);
  function.walk([&](AttentionOp op) {
    const int64_t scores = shapeOf(op.getQuery()).end()[-2] * shapeOf(op.getKey()).end()[-2];
    if (scores > mostScoresPerHead && op->getParentOp() == function &&
        !needsGeneralDerivative(op, grads))
      return;
    GraphBuilder b(op);
    op.getResult().replaceAllUsesWith(expandWithSoftmax(b, op));
  });
  eraseUnusedOps(function);
  return success();
}

LogicalResult expandLongAttention(FunctionOp function, const Settings &) {
  for (AttentionOp op : opsOf<AttentionOp>(function)) {
    GraphBuilder b(op);
    replace(op, expandInBlocks(b, op));
  }
  return success();
}

} // namespace tinyc::compiler
