// Where tensors live, once memory is planned.

#pragma once

#include "compiler/Passes.h"

namespace tinyc::compiler {

/// On the `tiny.state`, `tiny.read` and `tiny.constant` ops; a nest and a wait have
/// `places`.
constexpr StringLiteral placeName = "place";

/// Null for the control block and the inputs, which are the runtime's.
kernel::PlaceAttr placeOf(Value tensor);

/// The bytes of `space` that the tensors of `scope`, a module or one of its kernels, reach.
int64_t extentOf(Operation *scope, kernel::Space space);

} // namespace tinyc::compiler
