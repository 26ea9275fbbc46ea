#pragma once

#include <stdint.h>

namespace tinyc::runtime {

/// The most bytes that this process could hold, swap included, by the machine's size and the limits
/// of its container or batch job. `root` is the folder that holds /proc and /sys.
int64_t memoryLimit(const char *root = "");

} // namespace tinyc::runtime
