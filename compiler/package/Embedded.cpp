#include "compiler/package/Embedded.h"

#include "compiler/support/Embed.h"

namespace tinyc::compiler {
namespace embedded {
#define TINYC_CARRIED(name, path) TINYC_EMBED(name, path)
#include "compiler/package/Carried.inc"
#undef TINYC_CARRIED
} // namespace embedded

llvm::StringRef embeddedFile(llvm::StringRef name) {
#define TINYC_CARRIED(own, path)                                                                   \
  if (name == #own)                                                                                \
    return embedded::own();
#include "compiler/package/Carried.inc"
#undef TINYC_CARRIED
  return {};
}

} // namespace tinyc::compiler
