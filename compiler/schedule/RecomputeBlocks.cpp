// The backward pass gets copies of a marked block's kernels, so that only what enters and leaves
// the block stays in memory. By now every nest has its final form and layout, so the copies give
// the same bits.

#include "compiler/nest/Dataflow.h"
#include "compiler/nest/Editing.h"

#include "mlir/Transforms/RegionUtils.h"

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

/// Moves the nests before `border` into a launch of their own, with the same slices. That fails if
/// the others read a tensor of theirs that exists only a slice at a time.
static void splitBefore(NestOp border) {
  auto launch = cast<LaunchOp>(border->getParentOp());
  Block &body = *launch.getBody();
  const SmallVector<Value> yielded(body.back().getOperands());
  auto isEarly = [&](Operation *op) {
    return body.findAncestorOpInBlock(*op)->isBeforeInBlock(border);
  };
  for (Operation &op : llvm::make_range(body.begin(), border->getIterator()))
    for (Value tensor : op.getResults())
      if (!llvm::is_contained(yielded, tensor) && !llvm::all_of(tensor.getUsers(), isEarly))
        return;

  OpBuilder b(launch);
  for (const bool takesEarly : {true, false}) {
    const auto own = llvm::filter_to_vector(yielded, [&](Value tensor) {
      return tensor.getParentBlock() == &body && (!takesEarly || isEarly(tensor.getDefiningOp()));
    });
    auto part = LaunchOp::create(b, launch.getLoc(), ValueRange(own).getTypes(), launch.getTasks(),
                                 launch.getRounds());
    Block &inner = part.getRegion().emplaceBlock();
    inner.getOperations().splice(
        inner.end(), body.getOperations(), body.begin(),
        (takesEarly ? border.getOperation() : &body.back())->getIterator());
    for (Value argument : body.getArguments())
      replaceAllUsesInRegionWith(argument, inner.addArgument(argument.getType(), argument.getLoc()),
                                 part.getRegion());
    for (auto [tensor, result] : llvm::zip(own, part.getResults()))
      replaceAllUsesInRegionWith(tensor, result, launch.getRegion());
    auto atEnd = OpBuilder::atBlockEnd(&inner);
    YieldOp::create(atEnd, launch.getLoc(), own);
  }
  launch.replaceAllUsesWith(body.back().getOperands());
  launch.erase();
}

/// A launch across several blocks would have all their tensors in memory at once.
static void separateBlocks(tiny::FunctionOp function) {
  SmallVector<NestOp> borders;
  for (LaunchOp launch : function.getOps<LaunchOp>()) {
    std::optional<int64_t> block = blockOf(launch);
    for (NestOp nest : launch.getOps<NestOp>())
      if (const auto own = tiny::recomputedBlockOf(nest); block && own && own != block) {
        borders.push_back(nest);
        block = own;
      }
  }
  llvm::for_each(borders, splitBefore);
}

LogicalResult recomputeBlocks(tiny::FunctionOp function, const Settings &) {
  separateBlocks(function);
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
