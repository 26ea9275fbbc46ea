#pragma once

#include "compiler/package/Package.h"

namespace tinyc::compiler {

/// The C header of a library: the model's constants and entry point, and a copy of
/// `tinyc/runtime.h`, so that a host needs no other file.
std::string emitHeader(llvm::ArrayRef<Program> programs);

} // namespace tinyc::compiler
