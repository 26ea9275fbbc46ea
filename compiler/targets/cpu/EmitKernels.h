#pragma once

#include "compiler/Passes.h"

namespace tinyc::compiler::cpu {

/// A kernel is a launch, or a nest outside one.
struct KernelCode {
  /// Of an `abi::KernelFunction`.
  std::string symbol;
  int64_t tasks, scratchBytes;
};

struct Code {
  /// In `scf`, `vector` and `llvm` ops. Each can be compiled by itself.
  std::vector<OwningOpRef<ModuleOp>> parts;
  DenseMap<Operation *, KernelCode> kernels;
};

/// Emits the kernels of a scheduled and planned module, in at most `mostParts` parts.
Code emitKernels(ModuleOp module, const Machine &machine, size_t mostParts);

} // namespace tinyc::compiler::cpu
