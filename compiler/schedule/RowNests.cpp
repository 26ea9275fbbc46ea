#include "compiler/schedule/RowNests.h"

#include "compiler/nest/Dataflow.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

/// Whether each row's share of `loop` touches only that row's share of `axis`.
static bool staysInRow(const Access &access, unsigned axis, unsigned loop, int64_t batch) {
  SmallVector<int64_t> extents = cast<NestOp>(access.op->getParentOp()).getExtents();
  const int64_t size = tiny::shapeOf(access.tensor)[axis];
  if (extents[loop] % batch != 0 || size % batch != 0)
    return false;
  extents[loop] /= batch;
  MLIRContext *context = access.tensor.getContext();
  AffineExpr row = getAffineSymbolExpr(access.map().getNumSymbols(), context);
  AffineExpr own = getAffineDimExpr(loop, context);
  AffineExpr subscript = access.map().getResult(axis).replace(own, own + row * extents[loop]);
  const Interval range = rangeOf(simplify(subscript - row * (size / batch), extents), extents);
  return range.low >= 0 && range.high < size / batch;
}

static std::optional<unsigned> rowLoopOf(NestOp nest, ArrayRef<Access> accesses,
                                         const DenseMap<Value, unsigned> &axes, int64_t batch) {
  for (const Access &access : accesses) {
    if (access.tensor.getDefiningOp<tiny::RowsOp>()) {
      const LoopSet loops = Variation(nest).of(cast<LoadOp>(*access.op).getSymbols().front());
      if (llvm::has_single_bit(loops) && nest.getExtents()[llvm::countr_zero(loops)] % batch == 0)
        return llvm::countr_zero(loops);
    } else if (auto axis = axes.find(access.tensor); axis != axes.end()) {
      for (unsigned loop = 0; loop < nest.getNumLoops(); ++loop)
        if (staysInRow(access, axis->second, loop, batch))
          return loop;
    }
  }
  return std::nullopt;
}

/// The axis that holds the rows in each result, if all have one.
static std::optional<DenseMap<Value, unsigned>> resultAxesOf(ArrayRef<Access> accesses,
                                                             unsigned loop, int64_t batch) {
  DenseMap<Value, unsigned> axes;
  for (const Access &access : accesses) {
    if (access.isLoad())
      continue;
    auto candidates = llvm::seq(access.map().getNumResults());
    auto axis = llvm::find_if(candidates,
                              [&](unsigned own) { return staysInRow(access, own, loop, batch); });
    if (axis == candidates.end() || axes.try_emplace(access.tensor, *axis).first->second != *axis)
      return std::nullopt;
  }
  return axes;
}

/// For tensors that no row nest makes, a wrong guess only loses a group.
static void guessAxes(ValueRange tensors, int64_t batch, DenseMap<Value, unsigned> &axes) {
  for (Value tensor : tensors) {
    ArrayRef<int64_t> shape = tiny::shapeOf(tensor);
    if (const auto *axis = llvm::find(shape, batch); axis != shape.end())
      axes[tensor] = axis - shape.begin();
  }
}

RowNests::RowNests(tiny::FunctionOp function, int64_t largestSum) {
  const int64_t batch = function.getBatch();
  // The last row nest that each nest is or depends on, and which nests are row nests.
  DenseMap<Operation *, int64_t> reach;
  DenseSet<Operation *> members;
  for (Operation &op : *function.getBody()) {
    auto nest = dyn_cast<NestOp>(op);
    if (!nest) {
      int64_t barrier = -1;
      for (Operation *producer : producersOf(&op))
        barrier = std::max(barrier, reach.lookup_or(producer, -1));
      reach[&op] = barrier;
      if (isa<LaunchOp>(op))
        guessAxes(op.getResults(), batch, axes);
      continue;
    }
    const SmallVector<Access> accesses = accessesOf(nest);
    std::optional<unsigned> loop = rowLoopOf(nest, accesses, axes, batch);
    if (loop && !nest.isReducing(*loop)) {
      if (auto own = resultAxesOf(accesses, *loop, batch))
        axes.insert_range(*own);
      else
        loop.reset();
    } else if (loop) {
      const int64_t bytes = productOf(nest.getParallel()) * std::ssize(reductionsOf(nest)) * 4;
      loop = bytes <= largestSum ? loop : std::nullopt;
    }
    if (isScatter(nest) || (loop && !nest.isReducing(*loop) && writesState(nest)))
      loop.reset();

    int64_t barrier = -1;
    for (const Access &access : llvm::make_filter_range(accesses, std::mem_fn(&Access::isLoad))) {
      Operation *producer = access.tensor.getDefiningOp();
      if (!loop || !members.contains(producer) || !axes.contains(access.tensor) ||
          !staysInRow(access, axes[access.tensor], *loop, batch))
        barrier = std::max(barrier, reach.lookup_or(producer, -1));
    }
    reach[nest] = loop ? std::ssize(nests) : barrier;
    if (loop) {
      members.insert(nest);
      nests.push_back({nest, *loop, barrier});
    }
  }
}

} // namespace tinyc::compiler
