#pragma once

#include "compiler/nest/Editing.h"

namespace tinyc::compiler {

/// Fills the body of a nest over the leading axes of `op` with the transform of one whole block.
void transformBlock(BodyBuilder &b, tiny::TransformOp op);

} // namespace tinyc::compiler
