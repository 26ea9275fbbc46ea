#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace tinyc::compiler {

struct OutputFile {
  std::string path;
  std::string contents;
  bool executable = false;
};

/// False if either path is empty.
bool isSameFile(llvm::StringRef first, llvm::StringRef second);

/// Whether `path` is "-" for standard output, a pipe or a device: written to, never replaced.
bool isStream(llvm::StringRef path);

/// Replaces each file whole, and none until all have been written out under other names. A
/// program that has an old library loaded keeps it.
llvm::Error replaceFiles(llvm::ArrayRef<OutputFile> files);

/// Replaces one file, whole or not at all.
llvm::Error writeWholeFile(llvm::StringRef path, llvm::StringRef contents);

} // namespace tinyc::compiler
