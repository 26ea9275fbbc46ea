#pragma once

#include "compiler/Manifest.h"

namespace tinyc::compiler::cuda {

/// Gives `manifest` its target and its modules, which come with a cubin for each of `archs` if
/// there is an assembler. Beforehand, each kernel's `module` is an index into `ptx`.
void addModules(Manifest &manifest, llvm::ArrayRef<std::string> ptx, llvm::ArrayRef<int64_t> archs,
                mlir::Location location);

} // namespace tinyc::compiler::cuda
