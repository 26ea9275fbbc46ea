#pragma once

#include "llvm/ADT/StringRef.h"

/// Defines `llvm::StringRef name()`, the contents that the file at `path` had during the build.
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
