#pragma once

#include "compiler/Manifest.h"

#include "llvm/Support/Error.h"

namespace tinyc::compiler {

/// A model compiled for one architecture.
struct Program {
  Manifest manifest;
  /// Relocatable x86-64 ELF objects that define the manifest's kernels as hidden symbols, which
  /// differ from one architecture to the next. They may call libc, libm and compiler builtins.
  std::vector<std::string> objects;
  /// The programs of one variant follow each other, from 0 on.
  int64_t variant = 0;
};

enum class PackageKind { SharedLibrary, Object, StaticLibrary, Executable };

/// Beside the library at `path`. Empty if that is no file.
std::string headerPathOf(llvm::StringRef path);

/// Links `programs` with the runtime and writes `path`, with the header beside any library.
/// Each file is written whole or not at all.
llvm::Error writePackage(llvm::ArrayRef<Program> programs, PackageKind kind, llvm::StringRef path);

} // namespace tinyc::compiler
