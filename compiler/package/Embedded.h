// Files that are built into the compiler, so that it needs no others at run time.

#pragma once

#include "llvm/ADT/StringRef.h"

namespace tinyc::compiler::embedded {

/// The archive built from `runtime/`.
llvm::StringRef runtimeArchive();
/// The archive of the routines that LLVM calls where the processor has no instruction.
llvm::StringRef builtinsArchive();
/// `tinyc/runtime.h`
llvm::StringRef interfaceHeader();

} // namespace tinyc::compiler::embedded
