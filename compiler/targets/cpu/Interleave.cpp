#include "compiler/targets/cpu/Interleave.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace tinyc::compiler::cpu {

static bool canMove(Operation &op) {
  return op.getNumRegions() == 0 && op.getNumResults() > 0 &&
         (isa<LLVM::LoadOp, LLVM::MaskedLoadOp>(op) || isMemoryEffectFree(&op));
}

/// Each op goes as late as the longest chain after it allows, which keeps few values alive.
static void interleave(MutableArrayRef<Operation *> run, Operation *end) {
  constexpr int64_t shortestChain = 24;
  DenseMap<Operation *, int64_t> chainAfter;
  int64_t longest = 0;
  for (Operation *op : llvm::reverse(run)) {
    int64_t length = 0;
    for (Operation *user : op->getUsers())
      length = std::max(length, chainAfter.lookup(user));
    longest = std::max(longest, chainAfter[op] = length + 1);
  }
  if (longest < shortestChain)
    return;
  llvm::stable_sort(run, [&](Operation *a, Operation *b) { return chainAfter[a] > chainAfter[b]; });
  for (Operation *op : run)
    op->moveBefore(end);
}

void interleaveChains(ModuleOp module) {
  module.walk([](Block *block) {
    SmallVector<Operation *> run;
    for (Operation &op : *block) {
      if (canMove(op)) {
        run.push_back(&op);
        continue;
      }
      interleave(run, &op);
      run.clear();
    }
  });
}

} // namespace tinyc::compiler::cpu
