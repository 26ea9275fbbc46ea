// Runs a grid: block after block, and in each the warps in turn, each as far as the next barrier.

#pragma once

#include "machine/Kernel.h"
#include "machine/Memory.h"

namespace fake_cuda {

struct Launch {
  const Kernel *kernel = nullptr;
  Dim3 grid{}, block{};
  uint32_t dynamicSharedBytes = 0;
  std::vector<std::byte> parameters;
};

void run(const Launch &launch, const Memory &memory);

} // namespace fake_cuda
