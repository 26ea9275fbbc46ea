// Where tensors live, once memory is planned.

#pragma once

#include "compiler/Passes.h"

namespace tinyc::compiler {

/// On the `tiny.state`, `tiny.read` and `tiny.constant` ops, and as a list on `tiny.repeat`. A nest
/// and a wait have `places`.
constexpr StringLiteral placeName = "place";

/// Null for the control block and the inputs, which are the runtime's.
kernel::PlaceAttr placeOf(Value tensor);

/// Equal for tensors in one place, such as state before and after an update. Any other value has
/// its own.
const void *storageOf(Value value);

/// The bytes of `space` that the tensors of `scope`, a module or one of its kernels, reach.
int64_t extentOf(Operation *scope, kernel::Space space);

/// The bytes outside scratch that a nest or a launch reads and writes, each counted once.
int64_t trafficOf(Operation *kernel);

} // namespace tinyc::compiler
