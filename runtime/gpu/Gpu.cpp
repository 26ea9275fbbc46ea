#include "runtime/gpu/Gpu.h"

#include <stdarg.h>
#include <stdio.h>

namespace tinyc::runtime {

tinyc_status Gpu::mark(Ticket &ticket) {
  TINYC_TRY(signal(nextFence()));
  ticket = ++marked;
  return wait(marked + 1 - fenceCount);
}

tinyc_status Gpu::wait(Ticket ticket) {
  for (; reached < ticket; ++reached)
    TINYC_TRY(await((reached + 1) % fenceCount));
  return TINYC_OK;
}

tinyc_status Gpu::drain() {
  Ticket ticket = 0;
  TINYC_TRY(mark(ticket));
  return wait(ticket);
}

bool Gpu::checkLimits(const Limits &limits, tinyc_device &device) const {
  const auto fits = [&](int64_t needed, int64_t limit, const char *what) {
    return needed <= limit ||
           reject(device, "the model needs %jd %s, and the device allows %jd", needed, what, limit);
  };
  for (const abi::EntryPoint &entry : code.entryPoints) {
    const int64_t *block = entry.block;
    if (!fits(block[0] * block[1] * block[2], limits.threads, "threads in a workgroup") ||
        !fits(entry.sharedBytes, limits.sharedBytes, "bytes of workgroup memory"))
      return false;
    for (int axis = 0; axis < 3; ++axis)
      if (!fits(block[axis], limits.block[axis], "threads along an axis of a workgroup"))
        return false;
  }
  for (const abi::Function *function : code.functions)
    for (const abi::Launch &launch : function->routine->launches)
      for (int axis = 0; axis < 3; ++axis)
        if (!fits(launch.grid[axis], limits.grid[axis], "workgroups along an axis"))
          return false;
  for (const abi::Argument &argument : code.arguments)
    if (!fits(alignUp(argument.extent.bytes), limits.allocationBytes, "bytes for one tensor"))
      return false;
  return true;
}

// NOLINTNEXTLINE(modernize-avoid-variadic-functions)
bool reject(tinyc_device &device, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(device.problem, sizeof device.problem, format, arguments);
  va_end(arguments);
  return false;
}

} // namespace tinyc::runtime
