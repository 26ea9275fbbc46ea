#pragma once

#include "runtime/gpu/Blocks.h"

namespace tinyc::runtime {

/// One of the ABI's spaces in the device's memory, however much larger it is than one allocation.
///
/// Tensors of different lifetimes overlap at any offset, so there may be no place to cut. Instead,
/// each block is a window onto the space, and a tensor lives in the last window that starts at or
/// before it. Windows may overlap: no tensor is ever read through another's bytes.
class DeviceSpace {
public:
  explicit DeviceSpace(Gpu &gpu) : gpu(gpu), blocks(gpu) {}

  /// Chooses windows for the tensors, which it reorders. Returns false if memory ran out.
  [[nodiscard]] bool plan(Buffer<abi::Extent> &tensors);
  int64_t bytes() const;
  tinyc_status allocate();
  tinyc_status zero();

  /// Where the tensor that starts at `offset` lies.
  Place find(int64_t offset) const;

private:
  Gpu &gpu;
  Buffer<abi::Extent> windows;
  Blocks blocks;
};

} // namespace tinyc::runtime
