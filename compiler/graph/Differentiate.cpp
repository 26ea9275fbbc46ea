// Gradients are expanded in order, so one that is differentiated again is ordinary ops by then.

#include "compiler/graph/Derivatives.h"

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

static Location gradientLocation(Operation *op) {
  const StringRef node = nodeAt(op->getLoc());
  if (node.empty())
    return op->getLoc();
  return NameLoc::get(StringAttr::get(op->getContext(), "grad(" + node + ")"), op->getLoc());
}

static void expand(GradOp grad) {
  DenseSet<Value> active(llvm::from_range, grad.getWrt());
  auto isActive = [&](Value value) { return active.contains(value); };
  SmallVector<Operation *> tape;
  grad->getParentOfType<FunctionOp>().walk([&](Operation *op) {
    if (op == grad)
      return WalkResult::interrupt();
    if (!isa<DetachOp, CountOp>(op) && llvm::any_of(op->getOperands(), isActive)) {
      tape.push_back(op);
      for (Value result : op->getResults())
        if (elementOf(result).isF32())
          active.insert(result);
    }
    return WalkResult::advance();
  });

  GraphBuilder b(grad);
  DenseMap<Value, Value> gradients = {{grad.getOf(), b.splatLike(grad.getOf(), 1)}};
  auto accumulate = [&](Value value, Value part) {
    Value &sum = gradients[value];
    sum = sum ? b.add(sum, part) : part;
  };
  for (Operation *op : llvm::reverse(tape)) {
    b.setLoc(gradientLocation(op));
    for (OpResult result : op->getResults())
      if (Value g = gradients.lookup(result))
        for (auto [index, operand] : llvm::enumerate(op->getOperands()))
          if (Value part = isActive(operand) ? pullBack(b, result, index, g) : Value())
            accumulate(operand, part);
  }

  for (auto [result, wrt] : llvm::zip(grad.getGradients(), grad.getWrt())) {
    Value gradient = gradients.lookup(wrt);
    for (Operation *user : result.getUsers())
      if (auto use = dyn_cast<StepGradientOp>(user); use && !gradient)
        use.setUnreached(true);
    result.replaceAllUsesWith(gradient ? gradient : b.splatLike(wrt, 0));
  }
  grad.erase();
}

LogicalResult differentiate(FunctionOp function, const Settings &) {
  mergeReads(function);
  SmallVector<GradOp> grads;
  function.walk([&](GradOp grad) { grads.push_back(grad); });
  llvm::for_each(grads, expand);
  eraseUnusedOps(function);
  return success();
}

} // namespace tinyc::compiler
