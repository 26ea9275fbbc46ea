#pragma once

#include "compiler/Manifest.h"
#include "compiler/targets/gpu/emit/Bundles.h"
#include "compiler/targets/gpu/emit/Target.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tinyc::compiler::gpu {

/// Nests that differ only in their tensors share one.
struct Kernel {
  /// Holds one `func.func` of `arith`, `math`, `scf` and `vector` ops and the target's own. Its
  /// argument is the `i64` of runtime/GpuAbi.h, and it has no result.
  OwningOpRef<ModuleOp> module;
  std::string symbol;
  int64_t threads = 1, sharedBytes = 0;
  std::array<int64_t, 2> grid = {1, 1};

  func::FuncOp function() const { return *module.get().getOps<func::FuncOp>().begin(); }
};

struct Launch {
  size_t kernel;
  /// Empty for the kernels that check and finish a function.
  Bundle source;
  std::vector<Manifest::Argument> arguments;
};

struct Code {
  std::vector<Kernel> kernels;
  DenseMap<tiny::FunctionOp, std::vector<Launch>> launches;
};

/// Emits the kernels of a scheduled and planned module.
Code emitKernels(ModuleOp module, const Target &target);

} // namespace tinyc::compiler::gpu
