// What a session needs from the hardware that holds its tensors and runs its kernels.

#pragma once

#include "runtime/Descriptor.h"
#include "runtime/ranks/Ranks.h"
#include "runtime/support/Buffer.h"
#include "runtime/support/Error.h"

namespace tinyc::runtime {

/// Its state space starts zeroed. Operations take effect in order, and report to the session's
/// `Error`. The CPU allocates only to switch programs, and for the first draft in the frozen space.
class Device {
public:
  virtual void release() = 0;

  /// Null for the CPU.
  virtual const char *name() const = 0;
  /// The host threads granted to the session, counting the caller's. Only the CPU starts any.
  virtual int64_t threads() const = 0;
  /// How many calls may be queued and not yet collected.
  virtual int64_t depth() const = 0;

  /// Whether it has `switchTo`, which keeps its state for a program that lays that out alike.
  virtual bool canSwitch() const { return false; }
  virtual tinyc_status switchTo(const abi::Program &) { return TINYC_OK; }

  /// Tells it that the rows bound for a use, if any, stay as they are until the next `hold`. Calls
  /// on them pass `data->inputs` itself.
  virtual tinyc_status hold(tinyc_use use, const tinyc_data *data) = 0;

  /// Comes before each distributed step, on all ranks together.
  virtual tinyc_status connect() = 0;

  /// Starts a call, and is done with `inputs`, which has an entry per model input. A call with a
  /// fault, or a step whose loss is not finite, writes no state, and neither does any call queued
  /// after it. If `seconds` is not null, adds the time of kernel i to `seconds[i]`, and that of
  /// each bucket to the entries after those.
  virtual tinyc_status queue(const abi::Function &function, const abi::Control &control,
                             const void *const *inputs, double *seconds) = 0;
  /// Waits for the oldest call. Its scalar `results` are valid until the next operation.
  virtual tinyc_status collect(const abi::Function &function, const char *&results) = 0;
  /// After a failed call: forgets the calls that are queued, and lets later ones write state.
  virtual tinyc_status recover() = 0;

  /// Bytes of a space in host memory, valid until the next operation.
  virtual tinyc_status view(abi::Space space, abi::Extent extent, const char *&bytes) = 0;
  /// Host memory for a state tensor's new value, which `publish` must then make its own.
  virtual tinyc_status draft(abi::Space space, abi::Extent extent, char *&bytes) = 0;
  virtual tinyc_status publish(abi::Extent extent) = 0;
  /// These work on whole tensors of the state.
  virtual tinyc_status copy(abi::Extent from, int64_t toOffset) = 0;
  virtual tinyc_status zero(abi::Extent extent) = 0;

protected:
  ~Device() = default;
};

inline float scalarAt(const char *results, int64_t offset) {
  float value;
  memcpy(&value, results + offset, sizeof value);
  return value;
}

/// The message of a call's first fault, or null.
inline const char *findFault(const abi::Function &function, const char *results) {
  for (const abi::Fault &fault : function.faults)
    if (scalarAt(results, fault.offset) != 0)
      return fault.message;
  return nullptr;
}

} // namespace tinyc::runtime

struct tinyc::abi::Backend {
  /// The caller releases any `device` that it gets, even on failure.
  tinyc_status (*open)(const Program &program, const tinyc_options &options, runtime::Ranks &ranks,
                       runtime::Device *&device, runtime::Error &error);
  tinyc_status (*list)(const Program &program, runtime::Buffer<tinyc_device> &devices,
                       runtime::Error &error);
};
