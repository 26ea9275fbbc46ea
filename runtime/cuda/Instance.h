#pragma once

#include "runtime/cuda/Driver.h"
#include "runtime/support/Error.h"

/// Calls a function of the `Instance` named `driver`, and gives a status.
#define TINYC_CUDA(function, ...) driver.check(driver.function(__VA_ARGS__), #function)

namespace tinyc::runtime::cuda {

/// The driver's functions, and the meaning of their results.
class Instance : public Driver {
public:
  explicit Instance(Error &error) : error(error) {}

  /// Loads and starts the driver, and fails unless it has a device.
  tinyc_status open(int &deviceCount);
  tinyc_status check(Result result, const char *call) const;
  tinyc_status failAsTooOld(const char *reason) const;

  Error &error;

private:
  tinyc_status load();

  int version = 0;
};

/// Calls the driver on each handle that is not null. For tidying up, which has no one to tell of a
/// failure.
template <typename Handles, typename Handle>
void forEachMade(const Handles &handles, Result (*call)(Handle)) {
  for (const Handle handle : handles)
    if (handle)
      call(handle);
}

} // namespace tinyc::runtime::cuda
