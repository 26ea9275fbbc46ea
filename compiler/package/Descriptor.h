#pragma once

#include "compiler/package/Package.h"

namespace tinyc::compiler {

/// An object that describes the programs to the runtime, in the structs of `runtime/Descriptor.h`.
/// Each of `entrySymbols` is a function that returns the `tinyc_model`.
std::string emitDescriptor(llvm::ArrayRef<Program> programs,
                           llvm::ArrayRef<std::string> entrySymbols);

} // namespace tinyc::compiler
