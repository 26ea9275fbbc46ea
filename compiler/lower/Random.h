// Counter-based random numbers. Changing them changes every run's draws, on every target.

#pragma once

#include "compiler/nest/Editing.h"

namespace tinyc::compiler {

/// One 64-bit key from several `i64` words.
Value hashKey(BodyBuilder &b, ArrayRef<Value> words);

/// The `f32` in [0, 1) or the `i64` in [0, 2^63) that `key` has at `counter`.
Value drawRandom(BodyBuilder &b, Value key, Value counter, Type type);

} // namespace tinyc::compiler
