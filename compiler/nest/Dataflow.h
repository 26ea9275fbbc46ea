// How tensors pass between a function's kernels.

#pragma once

#include "compiler/nest/Nest.h"
#include "runtime/Abi.h"

namespace tinyc::compiler {

/// The op of the function's own body that is `op`, or holds it.
Operation *kernelOf(Operation *op);
inline bool runsAfter(Operation *op, Operation *kernel) {
  return kernel->isBeforeInBlock(kernelOf(op));
}

bool isReadAfter(Value tensor, Operation *kernel);
/// Null if no kernel after `kernel` reads the tensor.
Operation *firstReaderAfter(Value tensor, Operation *kernel);

/// The distinct tensors that a nest, a launch, a loop or an all-reduce reads, other than its own.
SetVector<Value> operandsOf(Operation *kernel);

/// The ops whose results `op` takes or reads.
SmallVector<Operation *> producersOf(Operation *op);

/// A launch's result and the tensor that it yields are one. This gives the latter.
Value originOf(Value tensor);

/// The tensors that follow from the function's inputs, and not from its state alone.
DenseSet<Value> activationsOf(tiny::FunctionOp function);

/// Whether a write, a result, a loop or an all-reduce needs the tensor in memory.
bool isPinned(Value tensor);
/// Whether a write takes a result of the kernel of `op`.
bool writesState(Operation *op);

/// Whether a kernel of the backward pass, or of the update, reads the tensor.
bool isKeptForBackward(Value tensor);

/// On a GPU's kernel that may run beside the one before it. Such a run of kernels is a wave.
constexpr StringLiteral besideName = "beside";

/// One of the kernels that a function runs.
struct ListedKernel {
  /// A nest or a launch, and the op of the function's own body that is it or runs it.
  Operation *op, *outermost;
  /// How often a call of the function runs it.
  int64_t runs = 1;
  /// The loop that starts here, if any.
  abi::Loop loop{};
};

/// In order, with the kernels of each loop's body in its place.
SmallVector<ListedKernel> listKernels(tiny::FunctionOp function);

} // namespace tinyc::compiler
