#pragma once

#include "llvm/Support/Error.h"

namespace tinyc::compiler {

/// The contents of a program that is `tinyc-run` with this shared library inside it.
llvm::Expected<std::string> makeExecutable(llvm::StringRef library);

} // namespace tinyc::compiler
