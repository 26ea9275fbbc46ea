// The documented limits of every GPU since compute capability 3.0.

#pragma once

#include "machine/Kernel.h"

namespace fake_cuda::limits {

constexpr uint32_t threads = 1024;
constexpr Dim3 block = {1024, 1024, 64};
constexpr Dim3 grid = {0x7fffffff, 65535, 65535};
constexpr uint32_t sharedBytes = 48 << 10; ///< unless a kernel opts in to more

} // namespace fake_cuda::limits
