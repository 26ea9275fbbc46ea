#pragma once

#include "runtime/cuda/Instance.h"
#include "runtime/gpu/Gpu.h"

namespace tinyc::runtime::cuda {

/// What one device offers.
struct Adapter {
  /// Asks the driver about its device of that number. `description.problem` says if the program is
  /// not for it.
  tinyc_status survey(const Instance &driver, int number, const abi::Program &program,
                      tinyc_device &description);

  Ordinal ordinal;
  /// The compute capability, such as 80.
  int64_t arch;
  Gpu::Limits limits;
};

} // namespace tinyc::runtime::cuda
