// The backward pass gets copies of a marked block's kernels, so that only what enters and leaves
// the block stays in memory. By now every nest has its final form and layout, so the copies give
// the same bits, and the mark changes nothing else.

#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Editing.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

/// A kernel may have parts of several blocks. It belongs to the first, if it is all forward pass.
static std::optional<int64_t> blockOf(Operation *kernel) {
  std::optional<int64_t> block;
  bool canRepeat = isa<NestOp, LaunchOp>(kernel) && !writesState(kernel);
  kernel->walk([&](NestOp nest) {
    canRepeat &= tiny::isForward(nest);
    block = block ? block : tiny::recomputedBlockOf(nest);
  });
  return canRepeat ? block : std::nullopt;
}

LogicalResult recomputeBlocks(tiny::FunctionOp function, const Settings &) {
  llvm::MapVector<Operation *, int64_t> blocks;
  for (Operation &op : *function.getBody())
    if (std::optional<int64_t> block = blockOf(&op))
      blocks[&op] = *block;

  // Last first, since each copy makes its operands tensors that the backward pass reads.
  for (auto [kernel, block] : llvm::reverse(blocks)) {
    auto leavesBlock = [&](Operation *user) {
      Operation *reader = kernelOf(user);
      return tiny::isForward(reader) && blocks.lookup(reader) != block;
    };
    recomputeForBackward(kernel, [&](Value tensor) {
      return !isPinned(tensor) && llvm::none_of(tensor.getUsers(), leavesBlock);
    });
  }
  eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler
