// Gradients are expanded in order, so one that is differentiated again is ordinary ops by then.

#include "compiler/graph/Graph.h"
#include "dialects/tiny/Autodiff.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

/// Only reads are merged: any other two equal values are distinct variables.
static void mergeReads(FunctionOp function) {
  DenseMap<Attribute, Value> first;
  function.walk([&](ReadOp read) {
    if (auto [entry, isNew] = first.try_emplace(read.getStateAttr(), read); !isNew)
      replace(read, entry->second);
    else if (Operation *front = &function.getBody()->front(); read != front)
      read->moveBefore(front);
  });
}

static LogicalResult expand(GradOp grad) {
  const SmallVector<Value> wrt(grad.getWrt());
  const auto earlier = llvm::to_vector(
      llvm::make_pointer_range(llvm::make_range(grad->getBlock()->begin(), grad->getIterator())));
  GraphBuilder b(inPhase(grad.getLoc(), Phase::Backward), grad);
  const FailureOr<SmallVector<Value>> gradients =
      backpropagate(b, earlier, Seed{grad.getOf(), b.splatLike(grad.getOf(), 1)}, wrt);
  if (failed(gradients))
    return failure();
  for (auto [result, gradient] : llvm::zip(grad.getGradients(), *gradients)) {
    for (Operation *user : result.getUsers())
      if (auto use = dyn_cast<StepGradientOp>(user); use && !gradient)
        use.setUnreached(true);
    result.replaceAllUsesWith(gradient ? gradient : b.splatLike(result, 0));
  }
  grad.erase();
  return success();
}

LogicalResult differentiate(FunctionOp function, const Settings &) {
  mergeReads(function);
  for (GradOp grad : opsOf<GradOp>(function))
    if (failed(expand(grad)))
      return failure();
  eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler
