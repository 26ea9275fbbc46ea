#pragma once

#include "compiler/Passes.h"

namespace tinyc::compiler::cpu {

/// Mixes the ops of long, independent chains, such as the exponentials of several vectors. One
/// after another, they would not fit into the window in which a processor looks for work.
void interleaveChains(ModuleOp module);

} // namespace tinyc::compiler::cpu
