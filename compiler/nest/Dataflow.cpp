#include "compiler/nest/Dataflow.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

Operation *kernelOf(Operation *op) {
  while (!isa<tiny::FunctionOp>(op->getParentOp()))
    op = op->getParentOp();
  return op;
}

bool isReadAfter(Value tensor, Operation *kernel) {
  return llvm::any_of(tensor.getUsers(), [&](Operation *user) { return runsAfter(user, kernel); });
}

Operation *firstReaderAfter(Value tensor, Operation *kernel) {
  Operation *first = nullptr;
  for (Operation *user : tensor.getUsers())
    if (runsAfter(user, kernel) && (!first || kernelOf(user)->isBeforeInBlock(first)))
      first = kernelOf(user);
  return first;
}

SetVector<Value> operandsOf(Operation *kernel) {
  SetVector<Value> tensors;
  if (auto reduce = dyn_cast<tiny::AllReduceOp>(kernel))
    tensors.insert(reduce.getInput());
  kernel->walk([&](LoadOp load) {
    if (load.getTensor().getParentBlock()->getParentOp() != kernel)
      tensors.insert(load.getTensor());
  });
  return tensors;
}

SmallVector<Operation *> producersOf(Operation *op) {
  SetVector<Value> tensors = operandsOf(op);
  tensors.insert_range(op->getOperands());
  return llvm::map_to_vector(tensors, [](Value tensor) { return tensor.getDefiningOp(); });
}

Value originOf(Value tensor) {
  auto launch = tensor.getDefiningOp<LaunchOp>();
  return launch ? launch.getBody()->back().getOperand(cast<OpResult>(tensor).getResultNumber())
                : tensor;
}

DenseSet<Value> activationsOf(tiny::FunctionOp function) {
  DenseSet<Value> activations;
  for (Operation &op : *function.getBody())
    if (isa<tiny::RowsOp>(op) ||
        llvm::any_of(operandsOf(&op), [&](Value tensor) { return activations.contains(tensor); }))
      activations.insert_range(op.getResults());
  return activations;
}

bool isPinned(Value tensor) {
  return llvm::any_of(tensor.getUsers(),
                      llvm::IsaPred<tiny::WriteOp, tiny::ResultOp, tiny::AllReduceOp>);
}

bool writesState(Operation *op) {
  return llvm::any_of(kernelOf(op)->getUsers(), llvm::IsaPred<tiny::WriteOp>);
}

Operation *turningPointOf(tiny::FunctionOp function) {
  tiny::ResultOp loss = lossOf(function);
  return loss ? loss.getValue().getDefiningOp() : nullptr;
}

} // namespace tinyc::compiler
