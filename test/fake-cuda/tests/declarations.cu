// Compiles only if the runtime's declarations of the driver, and the stand-in's error codes, agree
// with cuda.h.

#include "runtime/cuda/Driver.h"
#include "test/fake-cuda/Failure.h"
#include "test/fake-cuda/tests/Plain.h"

#include <cuda.h>

using namespace tinyc::runtime::cuda;

#define TEXT(name) #name

// The runtime calls this function's first version, which CUDA 11 has too. That differs only in its
// last parameter, but cuda.h declares it for the driver's own use alone.
#undef cuGraphAddKernelNode
template <typename Parameters>
using AddKernelNode = CUresult(CUgraphNode *, CUgraph, const CUgraphNode *, size_t,
                               const Parameters *);
static_assert(std::is_same_v<decltype(cuGraphAddKernelNode_v2),
                             AddKernelNode<CUDA_KERNEL_NODE_PARAMS_v2>>);
AddKernelNode<KernelNode> cuGraphAddKernelNode;
static_assert(sizeof(KernelNode) == sizeof(CUDA_KERNEL_NODE_PARAMS_v1));
#define CHECK_FIELD(ours, theirs)                                                                  \
  static_assert(offsetof(KernelNode, ours) == offsetof(CUDA_KERNEL_NODE_PARAMS_v1, theirs), #theirs)
CHECK_FIELD(grid, gridDimX);
CHECK_FIELD(block, blockDimX);
CHECK_FIELD(sharedBytes, sharedMemBytes);
CHECK_FIELD(parameters, kernelParams);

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
