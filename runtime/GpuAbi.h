// The contract between GPU kernels and the runtime, on top of Abi.h.
//
// A kernel takes one 64-bit value: a push constant at offset 0 on Vulkan, a `.u64` parameter on
// CUDA. It is the address of the launch's table, which holds the 64-bit address of each of its
// `Manifest::Kernel::arguments` and does not change while the kernel runs. A tensor starts at a
// multiple of `alignment`, as do an input's bound rows, and may be read up to the next multiple.
// A kernel sees all that the waves before its own wrote.
//
// The host queues calls without waiting for them, so the compiler adds two kernels of one thread to
// every function:
//
//   check   goes at the commit point. It sets `failed` if a fault is nonzero or if, in a `step`
//           function, the loss is NaN or infinite. It is left out if there is nothing to check.
//   finish  goes last. For each result but the outputs and the moments, in the order of
//           `Manifest::Function::results`, it does `log[logged++ % logCapacity] = value`. Then, in
//           the function that ends an update (`update`, or `step` in a model without one), it adds
//           1 to `control.step` unless `failed` is set.
//
// Every kernel that writes state does nothing while `failed` is set. Any other kernel but `finish`
// may do the same.

#pragma once

#include "runtime/Abi.h"

namespace tinyc::abi {

/// The `ControlBlock` space of a GPU, in the device's memory.
struct GpuControl {
  Control control;
  /// 0 or 1. Only the host clears it.
  int64_t failed;
  /// The address of `logCapacity` floats that the host reads, and how many were ever written.
  uint64_t log;
  int64_t logged;
};

constexpr int64_t logCapacity = 1 << 16;

} // namespace tinyc::abi
