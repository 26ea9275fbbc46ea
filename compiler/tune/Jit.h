#pragma once

#include "runtime/Abi.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace tinyc::compiler::tune {

struct LoadedKernels {
  std::vector<abi::KernelFunction> functions;
  /// Keeps their code in memory.
  std::shared_ptr<void> owner;
};

/// Links the contents of object files into this process, and finds `symbols` in them.
llvm::Expected<LoadedKernels> loadKernels(llvm::ArrayRef<std::string> objects,
                                          llvm::ArrayRef<std::string> symbols);

} // namespace tinyc::compiler::tune
