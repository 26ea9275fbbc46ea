// What a container, a service or a batch job allows this process. `root` is the folder that holds
// /proc and /sys.

#pragma once

#include <stdint.h>

namespace tinyc::runtime {

/// The most bytes that it could hold, swap included, which the machine's size limits too.
int64_t memoryLimit(const char *root = "");

/// The cores' worth of time that it may take, rounded up. Huge if there is no limit.
int64_t coreLimit(const char *root = "");

} // namespace tinyc::runtime
