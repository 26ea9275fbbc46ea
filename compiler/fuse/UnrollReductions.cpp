#include "compiler/nest/Editing.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

/// A 3×3 pooling window.
static constexpr int64_t mostPoints = 9;

static void unroll(NestOp nest, Operation *reduction) {
  BodyBuilder b(nest);
  b.setInsertionPoint(reduction);
  const Combiner combiner = combinerOf(reduction);
  Value total;
  for (int64_t point = 0; point < productOf(nest.getReducing()); ++point) {
    SmallVector<AffineExpr> loops = b.loops();
    loops.truncate(nest.getParallel().size());
    llvm::append_range(loops, delinearize(b.getAffineConstantExpr(point), nest.getReducing()));
    Transplant transplant(b, loops);
    Value term = transplant.copy(reduction->getOperand(0));
    if (auto dot = dyn_cast<DotOp>(reduction))
      term = arith::MulFOp::create(b, term, transplant.copy(dot.getRhs()));
    if (Value mask = maskOf(reduction))
      term =
          b.choose(transplant.copy(mask), term, b.constant(term.getType(), identityOf(combiner)));
    total = total ? b.combine(combiner, total, term) : term;
  }
  replace(reduction, total);
  tidy(nest);
  changeLoops(nest, nest.getParallel(), {}, b.loops());
}

LogicalResult unrollReductions(tiny::FunctionOp function, const Settings &) {
  for (auto nest : function.getOps<NestOp>()) {
    const SmallVector<Operation *> reductions = reductionsOf(nest);
    // A short contraction is still best off in a register tile.
    const int64_t limit = isContraction(nest) ? 1 : mostPoints;
    if (reductions.size() == 1 && !isScatter(nest) && productOf(nest.getReducing()) <= limit)
      unroll(nest, reductions.front());
  }
  return success();
}

} // namespace tinyc::compiler
