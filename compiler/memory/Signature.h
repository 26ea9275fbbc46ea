// What makes two planned nests the same.

#pragma once

#include "compiler/Passes.h"

namespace tinyc::compiler {

/// Equal for nests that differ only in their schedules and in where their tensors lie, like a deep
/// model's layers. An update in place differs from one that is not. No name counts.
ArrayAttr signatureOf(kernel::NestOp nest);

} // namespace tinyc::compiler
