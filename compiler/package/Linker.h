// Links objects with the runtime, by LLD in this process. The arguments and results are the
// contents of files.

#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace tinyc::compiler {

/// A shared library that needs only libc and libm, and shows only `exports`.
llvm::Expected<std::string> linkShared(llvm::ArrayRef<llvm::StringRef> objects,
                                       llvm::ArrayRef<std::string> exports);

/// One object in which every symbol but `exported` is local, so that a program can hold several,
/// each with its own runtime.
llvm::Expected<std::string> linkRelocatable(llvm::ArrayRef<llvm::StringRef> objects,
                                            llvm::StringRef exported);

/// A static library of one member.
llvm::Expected<std::string> archive(llvm::StringRef object, llvm::StringRef memberName);

} // namespace tinyc::compiler
