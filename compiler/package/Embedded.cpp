#include "compiler/package/Embedded.h"

#define TINYC_EMBED(name, path)                                                                    \
  asm(".pushsection .rodata\n"                                                                     \
      "tinyc_" #name "_begin: .incbin \"" path "\"\n"                                              \
      "tinyc_" #name "_end:\n"                                                                     \
      ".popsection");                                                                              \
  extern "C" [[gnu::visibility("hidden")]] const char tinyc_##name##_begin[],                      \
      tinyc_##name##_end[];                                                                        \
  llvm::StringRef name() {                                                                         \
    return {tinyc_##name##_begin, static_cast<size_t>(tinyc_##name##_end - tinyc_##name##_begin)}; \
  }

namespace tinyc::compiler::embedded {

TINYC_EMBED(runtimeArchive, TINYC_RUNTIME_ARCHIVE)
TINYC_EMBED(builtinsArchive, TINYC_BUILTINS_ARCHIVE)
TINYC_EMBED(interfaceHeader, TINYC_INTERFACE_HEADER)

} // namespace tinyc::compiler::embedded
