// What every entry point does around its work: lock, trace, inject a failure, catch and report.

#pragma once

#include "driver/Context.h"

#define FAKE_CUDA_ENTRY extern "C" [[gnu::visibility("default")]] Result

namespace fake_cuda {

struct Driver {
  /// The calling thread's stack of current contexts.
  static std::vector<Context *> &stack();
  void requireDevice(int ordinal) const;

  bool isInitialized = false;
  std::map<int, Context> contexts; ///< by device
};

Result call(const char *name, const std::function<void(Driver &)> &work);
/// Needs a current context that has not faulted.
Result callInContext(const char *name, const std::function<void(Context &)> &work);
/// Needs a current context, and works even after a fault.
Result callToRelease(const char *name, const std::function<void(Context &)> &work);

void trace(const std::string &line);

template <class T>
T &output(T *pointer) {
  if (!pointer)
    fail(Result::InvalidValue, "a pointer is null");
  return *pointer;
}

} // namespace fake_cuda
