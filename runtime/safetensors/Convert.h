#pragma once

#include "tinyc/runtime.h"

namespace tinyc::runtime {

/// Converts `count` stored elements of any alignment.
using Converter = void (*)(const char *stored, void *values, int64_t count);

/// How a different safetensors type becomes `to`, or null if it does not: any float becomes an
/// `f32`, and an `I32` an `i64`.
Converter findConverter(const char *from, tinyc_dtype to);

} // namespace tinyc::runtime
