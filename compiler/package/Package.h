#pragma once

#include "compiler/Architecture.h"
#include "compiler/Manifest.h"

#include "llvm/Support/Error.h"

namespace tinyc::compiler {

/// A model compiled for one architecture.
struct Program {
  Manifest manifest;
  /// Relocatable objects that define the manifest's kernels as hidden symbols, which
  /// differ from one architecture to the next. They may call libc, libm and compiler builtins.
  std::vector<std::string> objects;
  /// The programs of one variant follow each other, from 0 on.
  int64_t variant = 0;
};

enum class PackageKind { SharedLibrary, Object, StaticLibrary, Executable, WasmModule };

/// A GPU's library is for the compiler's own.
const Platform &platformOf(const Manifest &manifest);

/// Whether this build of the compiler can link libraries for it.
bool hasRuntimeFor(const Platform &platform);

/// What tells a host about the package at `path`: a header, or the script of a module. Empty if
/// there is none.
std::string companionPathOf(llvm::StringRef path, PackageKind kind);

/// Links `programs` with the runtime and writes `path`, with its companion beside it.
/// Each file is written whole or not at all.
llvm::Error writePackage(llvm::ArrayRef<Program> programs, PackageKind kind, llvm::StringRef path);

} // namespace tinyc::compiler
