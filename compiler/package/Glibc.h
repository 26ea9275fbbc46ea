// The glibc that shared libraries are linked against. It is a list of symbols and not the machine's
// own, so that a library is the same wherever it is compiled, and loads on older systems.

#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace tinyc::compiler {

struct SystemLibrary {
  std::string soname;
  /// A linker script that defines its symbols, with their versions.
  std::string script;
};

/// libm and libc as of glibc 2.28, with what the runtime and generated code may call.
std::vector<SystemLibrary> systemLibraries(llvm::StringRef firstRelease);

} // namespace tinyc::compiler
