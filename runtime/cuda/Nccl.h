// The part of NCCL's interface that the runtime uses, declared here so that building needs no NCCL.
// A test compares it with nccl.h.

#pragma once

#include "runtime/cuda/Driver.h"

struct ncclComm;

namespace tinyc::runtime::nccl {

using Result = int;
using Handle = ncclComm *;

struct UniqueId {
  char bytes[128];
};

/// Our name, nccl.h's, and the value.
#define TINYC_NCCL_CONSTANTS(X)                                                                    \
  X(success, ncclSuccess, 0)                                                                       \
  X(invalidUsage, ncclInvalidUsage, 5)                                                             \
  X(inProgress, ncclInProgress, 7)                                                                 \
  X(sum, ncclSum, 0)                                                                               \
  X(float32, ncclFloat32, 7)

/// The symbol, its result, then its parameters. Enumerations are `int`.
#define TINYC_NCCL_FUNCTIONS(X)                                                                    \
  X(ncclGetErrorString, const char *, Result)                                                      \
  X(ncclGetLastError, const char *, Handle)                                                        \
  X(ncclGetUniqueId, Result, UniqueId *)                                                           \
  X(ncclCommInitRank, Result, Handle *, int, UniqueId, int)                                        \
  X(ncclCommGetAsyncError, Result, Handle, Result *)                                               \
  X(ncclCommDestroy, Result, Handle)                                                               \
  X(ncclCommAbort, Result, Handle)                                                                 \
  X(ncclAllReduce, Result, const void *, void *, size_t, int, int, Handle, cuda::Stream)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TINYC_DEFINE(name, theirs, value) constexpr int name = value;
TINYC_NCCL_CONSTANTS(TINYC_DEFINE)
#undef TINYC_DEFINE

struct Library {
#define TINYC_DECLARE(name, Returned, ...) Returned (*name)(__VA_ARGS__) = nullptr;
  TINYC_NCCL_FUNCTIONS(TINYC_DECLARE)
#undef TINYC_DECLARE
};
// NOLINTEND(bugprone-macro-parentheses)

} // namespace tinyc::runtime::nccl
