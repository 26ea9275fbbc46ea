// Compiles only if the runtime's declarations of the driver, and the stand-in's error codes, agree
// with cuda.h.

#include "runtime/cuda/Driver.h"
#include "test/fake-cuda/Failure.h"
#include "test/fake-cuda/tests/Plain.h"

#include <cuda.h>

using namespace tinyc::runtime::cuda;

#define TEXT(name) #name

// cuda.h maps a name to its newest version, which is the one that the runtime must look up.
#define CHECK_FUNCTION(name, ...)                                                                  \
  static_assert(std::is_same_v<Plain<decltype(&name)>::Type, Result (*)(__VA_ARGS__)>, #name);     \
  static_assert(std::string_view(#name) == TEXT(name), #name);
TINYC_CUDA_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_CONSTANT(ours, theirs, value) static_assert(ours == theirs, #theirs);
TINYC_CUDA_CONSTANTS(CHECK_CONSTANT)
static_assert(maxBlockX + 2 == CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
static_assert(maxGridX + 2 == CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);

#define CHECK_ERROR(name, NAME, code, text) static_assert(CUDA_ERROR_##NAME == code, #NAME);
FAKE_CUDA_ERRORS(CHECK_ERROR)
