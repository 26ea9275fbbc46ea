// Attention and its derivative as nests whose scores never reach memory. Values are as wide as
// keys. `key` is that of dropout's draws, if there is dropout.

#pragma once

#include "compiler/nest/Editing.h"

namespace tinyc::compiler {

SmallVector<Value> lowerAttention(tiny::AttentionOp op, Value key);

/// One nest has a row for each query, and another for each key, so that no sum needs atomics. Both
/// compute the scores again.
SmallVector<Value> lowerAttention(tiny::AttentionVjpOp op, Value key);

} // namespace tinyc::compiler
