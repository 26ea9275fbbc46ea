// Each function keeps only what its results need, so prediction asks for no labels.

#include "compiler/graph/Graph.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

/// Copies `model` as a function of `kind` with only the results that `keeps` accepts, if any.
static void derive(FunctionOp model, FunctionKind kind, function_ref<bool(ResultOp)> keeps) {
  if (llvm::none_of(model.getOps<ResultOp>(), keeps))
    return;
  auto function = cast<FunctionOp>(OpBuilder(model).clone(*model));
  function.setKind(kind);
  for (ResultOp result : opsOf<ResultOp>(function))
    if (!keeps(result))
      result.erase();
  eraseUnusedOps(function);
}

static LogicalResult verifyFrontEndOutput(ModuleOp module) {
  if (module.getOps<ModelOp>().empty())
    return emitError(module.getLoc(), "the module has no 'tiny.model'");
  DenseSet<FunctionKind> seen;
  for (auto function : module.getOps<FunctionOp>()) {
    const FunctionKind kind = function.getKind();
    if (!llvm::is_contained({FunctionKind::Init, FunctionKind::Step, FunctionKind::Evaluate},
                            kind) ||
        !seen.insert(kind).second || function.getDistributed())
      return emitError(function.getLoc(),
                       "a model has at most one 'init', 'step' and 'evaluate', and nothing else");
  }
  WalkResult walk = module.walk([&](Operation *op) {
    if (op == module || isa<TinyDialect>(op->getDialect()))
      return WalkResult::advance();
    emitError(op->getLoc()) << "a model holds only 'tiny' ops, not '" << op->getName() << "'";
    return WalkResult::interrupt();
  });
  return failure(walk.wasInterrupted());
}

LogicalResult deriveFunctions(ModuleOp module, const Settings &) {
  if (failed(verifyFrontEndOutput(module)))
    return failure();
  for (FunctionOp model : llvm::to_vector(module.getOps<FunctionOp>())) {
    if (model.getKind() != FunctionKind::Evaluate)
      continue;
    derive(model, FunctionKind::Evaluate, [](ResultOp result) {
      return result.getRole() == ResultRole::Loss || result.getRole() == ResultRole::Metric;
    });
    derive(model, FunctionKind::Predict,
           [](ResultOp result) { return result.getRole() == ResultRole::Output; });
    for (auto moments : model.getOps<ResultOp>())
      if (moments.getRole() == ResultRole::Moments)
        derive(model, FunctionKind::Moments, [&](ResultOp result) {
          return result.getRole() == ResultRole::Moments &&
                 result.getResultName() == moments.getResultName();
        });
    model.erase();
  }
  return success();
}

} // namespace tinyc::compiler
