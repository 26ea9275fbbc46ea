// How tensors pass between a function's kernels.

#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler {

/// The op of the function's own body that is `op`, or holds it.
Operation *kernelOf(Operation *op);
inline bool runsAfter(Operation *op, Operation *kernel) {
  return kernel->isBeforeInBlock(kernelOf(op));
}

bool isReadAfter(Value tensor, Operation *kernel);
/// Null if no kernel after `kernel` reads the tensor.
Operation *firstReaderAfter(Value tensor, Operation *kernel);

/// The distinct tensors that a nest, a launch or an all-reduce reads, other than its own.
SetVector<Value> operandsOf(Operation *kernel);

/// The ops whose results `op` takes or reads.
SmallVector<Operation *> producersOf(Operation *op);

/// A launch's result and the tensor that it yields are one. This gives the latter.
Value originOf(Value tensor);

/// The tensors that follow from the function's inputs, and not from its state alone.
DenseSet<Value> activationsOf(tiny::FunctionOp function);

/// Whether a write, a result or an all-reduce needs the tensor in memory.
bool isPinned(Value tensor);
/// Whether the kernel of `op` does.
bool writesState(Operation *op);

/// The op that computes the loss, where the forward pass turns back. Null if there is none.
Operation *turningPointOf(tiny::FunctionOp function);

} // namespace tinyc::compiler
