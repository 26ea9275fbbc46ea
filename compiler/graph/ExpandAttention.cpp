// Short attention is fastest with whole rows of scores, which later passes keep in the cache. Long
// attention stays an op through autodiff, and then becomes a loop over blocks. On a GPU attention
// of any length stays an op until it is a nest.

#include "compiler/Device.h"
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

static bool hasKernel(AttentionOp op, const Settings &settings) {
  constexpr int64_t shortest = 16, narrowest = 4;
  const Device *device = settings.machine.device;
  const auto [shorter, longer] =
      std::minmax(shapeOf(op.getQuery()).end()[-2], shapeOf(op.getKey()).end()[-2]);
  const int64_t width = std::max(shapeOf(op.getKey()).back(), shapeOf(op.getValue()).back());
  // A thread loops over the features for each block of terms.
  return device && settings.optimize && shorter >= shortest && width >= narrowest &&
         width <= device->widestHead &&
         longer / shortest * (width / 2 + shortest) <= device->mostIterations;
}

/// A kernel's values are as wide as its keys.
static void equalizeWidths(AttentionOp op) {
  const int64_t last = rankOf(op.getKey()) - 1, columns = shapeOf(op.getValue()).back();
  const int64_t width = std::max(shapeOf(op.getKey()).back(), columns);
  GraphBuilder b(op);
  for (OpOperand &operand : op->getOpOperands().take_front(3))
    if (shapeOf(operand.get()).back() < width)
      operand.set(b.pad(operand.get(), last, 0, 1, width, 0));
  if (columns == width)
    return;
  op.getResult().setType(tensorType(op.getQuery()));
  b.setInsertionPointAfter(op);
  Value narrowed = b.slice(op.getResult(), last, 0, 1, columns);
  op.getResult().replaceAllUsesExcept(narrowed, narrowed.getDefiningOp());
}

LogicalResult expandShortAttention(FunctionOp function, const Settings &settings) {
  constexpr int64_t mostScoresPerHead = 1 << 20;
  const SmallVector<GradOp> grads = opsOf<GradOp>(function);
  function.walk([&](AttentionOp op) {
    const int64_t scores = shapeOf(op.getQuery()).end()[-2] * shapeOf(op.getKey()).end()[-2];
    const bool isKernel = hasKernel(op, settings);
    if ((scores <= mostScoresPerHead && !isKernel) || op->getParentOp() != function ||
        needsGeneralDerivative(op, grads)) {
      GraphBuilder b(op);
      op.getResult().replaceAllUsesWith(expandWithSoftmax(b, op));
    } else if (isKernel) {
      equalizeWidths(op);
    }
  });
  eraseUnusedOps(function);
  return success();
}

LogicalResult expandLongAttention(FunctionOp function, const Settings &settings) {
  auto expand = [&](auto op, AttentionOp forward) {
    if (GraphBuilder b(op); !hasKernel(forward, settings))
      replace(op, expandInBlocks(b, op));
  };
  for (AttentionVjpOp vjp : opsOf<AttentionVjpOp>(function))
    expand(vjp, vjp.getForward());
  for (AttentionOp op : opsOf<AttentionOp>(function))
    expand(op, op);
  eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler
