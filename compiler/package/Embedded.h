#pragma once

#include "llvm/ADT/StringRef.h"

namespace tinyc::compiler {

/// One of the files that are built into the compiler, so that it needs no others at run time. Empty
/// if this build lacks it. cmake/CrossRuntimes.cmake lists them.
llvm::StringRef embeddedFile(llvm::StringRef name);

} // namespace tinyc::compiler
