// Links a model's objects with the runtime. The arguments and results are the contents of files.

#pragma once

#include "compiler/package/Lld.h"

namespace tinyc::compiler {

/// A shared library that needs only libc and libm, and shows only `exports`.
llvm::Expected<std::string> linkShared(const Platform &platform,
                                       llvm::ArrayRef<llvm::StringRef> objects,
                                       llvm::ArrayRef<std::string> exports);

/// One object in which every symbol but `exported` is local, so that a program can hold several,
/// each with its own runtime.
llvm::Expected<std::string> linkRelocatable(const Platform &platform,
                                            llvm::ArrayRef<llvm::StringRef> objects,
                                            llvm::StringRef exported);

/// A module with its own libc, for runtime/web/session.mjs.
llvm::Expected<std::string> linkWasmModule(const Platform &platform,
                                           llvm::ArrayRef<llvm::StringRef> objects);

/// A static library. The runtime's objects stay apart in it, so a program's models share them.
llvm::Expected<std::string> archiveForWasi(const Platform &platform,
                                           llvm::ArrayRef<llvm::StringRef> objects);

} // namespace tinyc::compiler
