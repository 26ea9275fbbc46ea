// What a session needs from the hardware that holds its tensors and runs its kernels.

#pragma once

#include "runtime/Descriptor.h"
#include "runtime/support/Error.h"

namespace tinyc::runtime {

/// Its state space starts zeroed. Operations take effect in order, and none allocates.
class Device {
public:
  virtual void release() = 0;

  /// The host threads that run kernels, counting the caller's.
  virtual int64_t threads() const = 0;

  /// Sets what the kernels of `function` see from now on. `inputs` has an entry per model input.
  virtual void bind(const abi::Function &function, const abi::Control &control,
                    const void *const *inputs) = 0;
  /// Runs kernels [first, last) of the function. If `seconds` is not null, adds the time of kernel
  /// i to `seconds[i]`.
  virtual void run(const abi::Function &function, int64_t first, int64_t last, double *seconds) = 0;

  /// Bytes of the state or the workspace in host memory, valid until the next operation.
  virtual const char *view(abi::Space space, abi::Extent extent) = 0;
  /// Like a view of the state. Changes to it reach the device before the next operation.
  virtual char *edit(abi::Extent extent) = 0;
  /// Copies within the state space.
  virtual void copy(abi::Extent from, int64_t toOffset) = 0;

protected:
  ~Device() = default;
};

/// The best of the library's programs for this machine or, if none runs here, the least demanding.
const abi::Program &chooseProgram(const abi::Library &library);

/// Makes the device that `program` was compiled for. The caller releases any `device` that
/// it gets, even on failure.
tinyc_status openDevice(const abi::Program &program, const tinyc_options &options, Device *&device,
                        Error &error);

} // namespace tinyc::runtime
