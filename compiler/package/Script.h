#pragma once

#include "compiler/package/Package.h"

namespace tinyc::compiler {

/// In every script that tinyc writes.
constexpr llvm::StringLiteral scriptMark = "Compiling the model again replaces this file.";

/// The ES module that loads the WebAssembly module `fileName` from beside itself: it is
/// runtime/web/session.mjs, with a description of the model.
std::string emitScript(llvm::ArrayRef<Program> programs, llvm::StringRef fileName);

} // namespace tinyc::compiler
