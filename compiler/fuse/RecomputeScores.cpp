// The backward pass gets copies of the nests that lead from queries and keys to probabilities. They
// read the forward pass's maxima and sums, which are small, and so merge into one product.

#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Editing.h"
#include "compiler/nest/Scores.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

LogicalResult recomputeScores(tiny::FunctionOp function, const Settings &) {
  for (const Scores &scores : findScores(function)) {
    // Last first, since each copy is a late reader of its own operands.
    auto early = llvm::filter_to_vector(
        scores.tensors, [&](Value tensor) { return tiny::isForward(tensor.getDefiningOp()); });
    llvm::sort(early, [](Value a, Value b) {
      return b.getDefiningOp()->isBeforeInBlock(a.getDefiningOp());
    });
    auto isCheap = [&](Value tensor) {
      auto nest = tensor.getDefiningOp<NestOp>();
      return !isPinned(tensor) && (nest == scores.product || isElementwise(nest));
    };
    if (llvm::all_of(early, isCheap))
      for (Value tensor : early)
        recomputeForBackward(tensor.getDefiningOp());
  }
  eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler
