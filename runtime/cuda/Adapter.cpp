#include "runtime/cuda/Adapter.h"

namespace tinyc::runtime::cuda {

tinyc_status Adapter::survey(const Instance &driver, int number, const abi::Program &program,
                             tinyc_device &description) {
  const auto read = [&](int attribute, int64_t &value) {
    int narrow = 0;
    TINYC_TRY(TINYC_CUDA(cuDeviceGetAttribute, &narrow, attribute, ordinal));
    value = narrow;
    return TINYC_OK;
  };
  size_t memory = 0;
  int64_t major = 0, minor = 0, isIntegrated = 0, mode = 0;
  TINYC_TRY(TINYC_CUDA(cuDeviceGet, &ordinal, number));
  TINYC_TRY(TINYC_CUDA(cuDeviceGetName, description.name, sizeof description.name - 1, ordinal));
  TINYC_TRY(TINYC_CUDA(cuDeviceTotalMem_v2, &memory, ordinal));
  TINYC_TRY(read(capabilityMajor, major));
  TINYC_TRY(read(capabilityMinor, minor));
  TINYC_TRY(read(integrated, isIntegrated));
  TINYC_TRY(read(computeMode, mode));
  TINYC_TRY(read(maxSharedBytes, limits.sharedBytes));
  TINYC_TRY(read(maxThreadsPerBlock, limits.threads));
  for (int axis = 0; axis < 3; ++axis) {
    TINYC_TRY(read(maxBlockX + axis, limits.block[axis]));
    TINYC_TRY(read(maxGridX + axis, limits.grid[axis]));
  }
  limits.allocationBytes = INT64_MAX;
  arch = 10 * major + minor;

  description.kind = isIntegrated ? TINYC_INTEGRATED_GPU : TINYC_DISCRETE_GPU;
  description.memory_bytes = static_cast<int64_t>(memory);
  if (mode == prohibited)
    reject(description, "its compute mode is set to prohibited");
  else if (arch < program.archLevel)
    reject(description, "it is an sm_%jd, and the model was compiled for %s", arch,
           program.info->archs);
  return TINYC_OK;
}

} // namespace tinyc::runtime::cuda
