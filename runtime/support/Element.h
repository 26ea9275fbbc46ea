#pragma once

#include "tinyc/runtime.h"

namespace tinyc::runtime {

constexpr int64_t elementBytes(tinyc_dtype dtype) {
  return dtype == TINYC_I64 ? 8 : dtype == TINYC_F32 || dtype == TINYC_I32 ? 4 : 1;
}

/// Whether PyTorch's `state_dict` would hold it.
constexpr bool isWeight(const tinyc_tensor &tensor) {
  return tensor.role == TINYC_PARAMETER || tensor.role == TINYC_BUFFER;
}

} // namespace tinyc::runtime
