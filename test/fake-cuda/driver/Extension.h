// What the stand-in for NCCL needs from the driver beyond its interface.

#pragma once

#include "Failure.h"

#include <cstddef>
#include <functional>

namespace fake_cuda {

struct Stream;

/// The ordinal of the current context's device.
[[gnu::visibility("default")]] Result currentDevice(int &ordinal);

/// Queues host code that reads one range of device memory and writes another.
using Transform = std::function<void(const std::byte *from, std::byte *to)>;
[[gnu::visibility("default")]] Result enqueueTransform(const char *name, Stream *stream,
                                                       uint64_t from, uint64_t to, size_t size,
                                                       const Transform &transform);

} // namespace fake_cuda
