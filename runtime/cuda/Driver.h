// The part of the CUDA driver's interface that the runtime uses, declared here so that building
// needs no CUDA Toolkit. A test compares it with cuda.h.

#pragma once

#include <stddef.h>

struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUgraphNode_st;
struct CUmod_st;
struct CUstream_st;

namespace tinyc::runtime::cuda {

using Result = int;
using Ordinal = int;
using Address = unsigned long long;
using Context = CUctx_st *;
using Event = CUevent_st *;
using Function = CUfunc_st *;
using Graph = CUgraph_st *;
using GraphExec = CUgraphExec_st *;
using Module = CUmod_st *;
using Node = CUgraphNode_st *;
using Stream = CUstream_st *;

/// `CUDA_KERNEL_NODE_PARAMS_v1`
struct KernelNode {
  Function function;
  unsigned grid[3], block[3], sharedBytes;
  void **parameters, **extra;
};

/// Our name, cuda.h's, and the value.
#define TINYC_CUDA_CONSTANTS(X)                                                                    \
  X(success, CUDA_SUCCESS, 0)                                                                      \
  X(outOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                                      \
  X(noDevice, CUDA_ERROR_NO_DEVICE, 100)                                                           \
  X(noBinaryForGpu, CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                                             \
  X(noPtxCompiler, CUDA_ERROR_JIT_COMPILER_NOT_FOUND, 221)                                         \
  X(unsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                                \
  X(ptxCompilerDisabled, CUDA_ERROR_JIT_COMPILATION_DISABLED, 223)                                 \
  X(notReady, CUDA_ERROR_NOT_READY, 600)                                                           \
  X(maxThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                              \
  X(maxBlockX, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                                             \
  X(maxGridX, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                                               \
  X(integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, 18)                                                \
  X(computeMode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 20)                                             \
  X(prohibited, CU_COMPUTEMODE_PROHIBITED, 2)                                                      \
  X(capabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                             \
  X(capabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                             \
  X(maxSharedBytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)                     \
  X(maxDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                     \
  X(jitErrorLog, CU_JIT_ERROR_LOG_BUFFER, 5)                                                       \
  X(jitErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                       \
  X(mapToDevice, CU_MEMHOSTALLOC_DEVICEMAP, 2)                                                     \
  X(nonBlocking, CU_STREAM_NON_BLOCKING, 1)                                                        \
  X(withoutTiming, CU_EVENT_DISABLE_TIMING, 2)

/// The symbol, then its parameters. Each returns a `Result`, and enumerations are `int`.
#define TINYC_CUDA_FUNCTIONS(X)                                                                    \
  X(cuDriverGetVersion, int *)                                                                     \
  X(cuInit, unsigned)                                                                              \
  X(cuGetErrorName, Result, const char **)                                                         \
  X(cuGetErrorString, Result, const char **)                                                       \
  X(cuDeviceGetCount, int *)                                                                       \
  X(cuDeviceGet, Ordinal *, int)                                                                   \
  X(cuDeviceGetName, char *, int, Ordinal)                                                         \
  X(cuDeviceGetAttribute, int *, int, Ordinal)                                                     \
  X(cuDeviceTotalMem_v2, size_t *, Ordinal)                                                        \
  X(cuDevicePrimaryCtxRetain, Context *, Ordinal)                                                  \
  X(cuDevicePrimaryCtxRelease_v2, Ordinal)                                                         \
  X(cuCtxPushCurrent_v2, Context)                                                                  \
  X(cuCtxPopCurrent_v2, Context *)                                                                 \
  X(cuMemGetInfo_v2, size_t *, size_t *)                                                           \
  X(cuMemAlloc_v2, Address *, size_t)                                                              \
  X(cuMemFree_v2, Address)                                                                         \
  X(cuMemHostAlloc, void **, size_t, unsigned)                                                     \
  X(cuMemHostGetDevicePointer_v2, Address *, void *, unsigned)                                     \
  X(cuMemFreeHost, void *)                                                                         \
  X(cuMemcpyHtoDAsync_v2, Address, const void *, size_t, Stream)                                   \
  X(cuMemcpyDtoHAsync_v2, void *, Address, size_t, Stream)                                         \
  X(cuMemcpyDtoDAsync_v2, Address, Address, size_t, Stream)                                        \
  X(cuMemsetD8Async, Address, unsigned char, size_t, Stream)                                       \
  X(cuStreamCreate, Stream *, unsigned)                                                            \
  X(cuStreamDestroy_v2, Stream)                                                                    \
  X(cuStreamSynchronize, Stream)                                                                   \
  X(cuStreamWaitEvent, Stream, Event, unsigned)                                                    \
  X(cuEventCreate, Event *, unsigned)                                                              \
  X(cuEventRecord, Event, Stream)                                                                  \
  X(cuEventQuery, Event)                                                                           \
  X(cuEventSynchronize, Event)                                                                     \
  X(cuEventDestroy_v2, Event)                                                                      \
  X(cuModuleLoadDataEx, Module *, const void *, unsigned, int *, void **)                          \
  X(cuModuleUnload, Module)                                                                        \
  X(cuModuleGetFunction, Function *, Module, const char *)                                         \
  X(cuFuncSetAttribute, Function, int, int)                                                        \
  X(cuLaunchKernel, Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,          \
    unsigned, Stream, void **, void **)                                                            \
  X(cuGraphCreate, Graph *, unsigned)                                                              \
  X(cuGraphAddKernelNode, Node *, Graph, const Node *, size_t, const KernelNode *)                 \
  X(cuGraphInstantiateWithFlags, GraphExec *, Graph, unsigned long long)                           \
  X(cuGraphLaunch, GraphExec, Stream)                                                              \
  X(cuGraphDestroy, Graph)                                                                         \
  X(cuGraphExecDestroy, GraphExec)

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TINYC_DEFINE(name, theirs, value) constexpr int name = value;
TINYC_CUDA_CONSTANTS(TINYC_DEFINE)
#undef TINYC_DEFINE

/// CUDA 11.4, the first with all of the functions.
constexpr int oldestVersion = 11040;

template <typename... Parameters>
using Pointer = Result (*)(Parameters...);

struct Driver {
#define TINYC_DECLARE(name, ...) Pointer<__VA_ARGS__> name = nullptr;
  TINYC_CUDA_FUNCTIONS(TINYC_DECLARE)
#undef TINYC_DECLARE
};

} // namespace tinyc::runtime::cuda
