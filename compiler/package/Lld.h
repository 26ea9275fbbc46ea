// LLD in this process. The arguments and results are the contents of files.

#pragma once

#include "compiler/Architecture.h"

#include "llvm/Support/Error.h"

namespace tinyc::compiler {

struct InputFile {
  std::string name;
  llvm::StringRef contents;
};

llvm::Expected<std::string> runLinker(Platform::Format format, llvm::ArrayRef<InputFile> inputs,
                                      std::vector<std::string> arguments);

/// A model's objects, and then those of the compiler's archives for `platform` that it has.
std::vector<InputFile> withArchives(llvm::ArrayRef<llvm::StringRef> objects,
                                    const Platform &platform,
                                    llvm::ArrayRef<llvm::StringRef> archives);

llvm::Expected<std::string> archive(llvm::ArrayRef<InputFile> members);

} // namespace tinyc::compiler
