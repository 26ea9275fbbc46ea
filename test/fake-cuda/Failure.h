// How every part of the stand-in reports a fault: the driver's code, and the cause in words.

#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>

// NAME is the end of CUDA_ERROR_NAME.
#define FAKE_CUDA_ERRORS(X)                                                                        \
  X(InvalidValue, INVALID_VALUE, 1, "invalid argument")                                            \
  X(OutOfMemory, OUT_OF_MEMORY, 2, "out of memory")                                                \
  X(NotInitialized, NOT_INITIALIZED, 3, "initialization error")                                    \
  X(NoDevice, NO_DEVICE, 100, "no CUDA-capable device is detected")                                \
  X(InvalidDevice, INVALID_DEVICE, 101, "invalid device ordinal")                                  \
  X(InvalidContext, INVALID_CONTEXT, 201, "invalid device context")                                \
  X(NoBinaryForGpu, NO_BINARY_FOR_GPU, 209, "no kernel image is available for the device")         \
  X(InvalidPtx, INVALID_PTX, 218, "a PTX JIT compilation failed")                                  \
  X(UnsupportedPtxVersion, UNSUPPORTED_PTX_VERSION, 222, "the PTX is newer than the driver")       \
  X(InvalidHandle, INVALID_HANDLE, 400, "invalid resource handle")                                 \
  X(IllegalState, ILLEGAL_STATE, 401, "the operation cannot be performed in the present state")    \
  X(NotFound, NOT_FOUND, 500, "named symbol not found")                                            \
  X(NotReady, NOT_READY, 600, "device not ready")                                                  \
  X(IllegalAddress, ILLEGAL_ADDRESS, 700, "an illegal memory access was encountered")              \
  X(IllegalInstruction, ILLEGAL_INSTRUCTION, 715, "an illegal instruction was encountered")        \
  X(MisalignedAddress, MISALIGNED_ADDRESS, 716, "misaligned address")                              \
  X(LaunchFailed, LAUNCH_FAILED, 719, "unspecified launch failure")                                \
  X(NotSupported, NOT_SUPPORTED, 801, "operation not supported")                                   \
  X(Unknown, UNKNOWN, 999, "unknown error")

namespace fake_cuda {

/// CUresult.
enum class Result : int {
  Success = 0,
#define ENUMERATOR(name, NAME, code, text) name = (code),
  FAKE_CUDA_ERRORS(ENUMERATOR)
#undef ENUMERATOR
};

template <class... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream text;
  ((text << parts), ...);
  return text.str();
}

inline std::string hex(uint64_t address) { return concat("0x", std::hex, address); }

struct Failure : std::runtime_error {
  Failure(Result code, const std::string &cause) : std::runtime_error(cause), code(code) {}
  Result code;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Result code, const Parts &...parts) {
  throw Failure(code, concat(parts...));
}

} // namespace fake_cuda
