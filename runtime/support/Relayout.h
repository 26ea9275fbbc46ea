#pragma once

#include "tinyc/runtime.h"

namespace tinyc::runtime {

/// How a tensor lies in a device's memory.
struct Layout {
  /// In elements.
  const int64_t *strides;
  bool isBf16;
};

int64_t storedElementBytes(const tinyc_tensor &tensor, Layout layout);

/// Copies a tensor between its dense form and that layout.
void relayout(const tinyc_tensor &tensor, Layout layout, bool toDense, void *to, const void *from);

} // namespace tinyc::runtime
