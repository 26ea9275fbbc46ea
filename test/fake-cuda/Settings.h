// What the FAKE_CUDA_* environment variables choose. README.md describes each.

#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

namespace fake_cuda {

struct Settings {
  int architecture = 80;
  int driverVersion = 13000;
  int devices = 1;
  int prohibitedDevice = -1;
  uint64_t memoryBytes = uint64_t{16} << 30;
  bool reverse = false;
  std::string failingCall;
  uint64_t failingCallNumber = 0;
  int failureCode = 0;
  std::FILE *trace = nullptr;

  /// The dynamic and static shared memory that a block may have once its kernel opts in.
  uint32_t sharedBytesOptIn() const;
};

/// Reads the environment on the first call.
const Settings &settings();

} // namespace fake_cuda
