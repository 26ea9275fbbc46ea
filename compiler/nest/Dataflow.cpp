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
  if (isa<tiny::AllReduceOp, tiny::RepeatOp>(kernel))
    tensors.insert_range(kernel->getOperands());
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
  const SymbolTable symbols(function.getParentOp());
  auto changesInLoop = [&](Operation &op) {
    auto read = dyn_cast<tiny::ReadOp>(op);
    return read && function.getKind() == tiny::FunctionKind::Body &&
           symbols.lookup<tiny::StateOp>(read.getState()).getKind() != tiny::StateKind::Invariant;
  };
  for (Operation &op : *function.getBody())
    if (isa<tiny::RowsOp>(op) || changesInLoop(op) ||
        llvm::any_of(operandsOf(&op), [&](Value tensor) { return activations.contains(tensor); }))
      activations.insert_range(op.getResults());
  return activations;
}

bool isPinned(Value tensor) {
  return llvm::any_of(
      tensor.getUsers(),
      llvm::IsaPred<tiny::WriteOp, tiny::ResultOp, tiny::RepeatOp, tiny::AllReduceOp>);
}

bool writesState(Operation *op) {
  return llvm::any_of(kernelOf(op)->getUsers(), llvm::IsaPred<tiny::WriteOp>);
}

bool isKeptForBackward(Value tensor) {
  return llvm::any_of(tensor.getUsers(),
                      [](Operation *user) { return !tiny::isForward(kernelOf(user)); });
}

SmallVector<ListedKernel> listKernels(tiny::FunctionOp function) {
  SmallVector<ListedKernel> kernels;
  for (Operation &op : *function.getBody()) {
    if (isa<NestOp, LaunchOp>(op))
      kernels.push_back({&op, &op});
    auto repeat = dyn_cast<tiny::RepeatOp>(op);
    if (!repeat)
      continue;
    // A loop's counter is set before it, so no two loops start at one kernel.
    SmallVector<ListedKernel> body = listKernels(repeat.getBodyFunction());
    body.front().loop = {std::ssize(body), repeat.getCount()};
    for (const ListedKernel &kernel : body)
      kernels.push_back({kernel.op, &op, kernel.runs * repeat.getCount(), kernel.loop});
  }
  return kernels;
}

} // namespace tinyc::compiler
