#pragma once

#include "runtime/Abi.h"
#include "runtime/support/Error.h"

namespace tinyc::runtime {

/// What stands for `ThreadPool` on a system without threads.
class SerialPool {
public:
  tinyc_status start(int64_t /*threads*/, void *const *kernelSpaces, char *memory, int64_t bytes,
                     Error &) {
    rebind(kernelSpaces, memory, bytes);
    return TINYC_OK;
  }

  void rebind(void *const *kernelSpaces, char *memory, int64_t /*bytes*/) {
    spaces = kernelSpaces;
    scratch = memory;
  }

  void run(abi::KernelFunction kernel, int64_t tasks) const {
    for (int64_t task = 0; task < tasks; ++task)
      kernel(spaces, scratch, task);
  }

  static int64_t size() { return 1; }

private:
  void *const *spaces = nullptr;
  char *scratch = nullptr;
};

} // namespace tinyc::runtime
