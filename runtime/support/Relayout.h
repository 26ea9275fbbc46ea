#pragma once

#include "tinyc/runtime.h"

namespace tinyc::runtime {

/// Copies a tensor between its dense form and one with these `strides`, in elements.
void relayout(const tinyc_tensor &tensor, const int64_t *strides, bool toDense, void *to,
              const void *from);

} // namespace tinyc::runtime
