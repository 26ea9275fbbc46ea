#include "compiler/package/Embedded.h"

#include "compiler/support/Embed.h"

namespace tinyc::compiler::embedded {

TINYC_EMBED(runtimeArchive, TINYC_RUNTIME_ARCHIVE)
TINYC_EMBED(builtinsArchive, TINYC_BUILTINS_ARCHIVE)
TINYC_EMBED(interfaceHeader, TINYC_INTERFACE_HEADER)

} // namespace tinyc::compiler::embedded
