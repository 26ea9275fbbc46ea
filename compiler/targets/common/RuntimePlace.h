#pragma once

#include "compiler/Passes.h"

namespace tinyc::compiler {

/// An index into the spaces that the runtime gives a kernel (`abi::Space`), and bytes into that.
struct RuntimePlace {
  int64_t space, offset;
};

/// Where the runtime keeps a tensor of a planned module. Scratch is not one of its spaces.
RuntimePlace runtimePlaceOf(Value tensor);

} // namespace tinyc::compiler
