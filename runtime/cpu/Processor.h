// What this machine offers.

#pragma once

#include "runtime/support/Error.h"

namespace tinyc::runtime {

/// The highest `abi::X86Level` that both the processor and the operating system support.
int64_t processorLevel();

/// Whether this process may run code of that level. For AMX it asks Linux, which may refuse.
bool canRun(int64_t level);

/// The cores that this process may use, by its affinity and its quota.
int64_t availableCores();

/// The threads that the options ask for, or else this rank's share of the available cores.
tinyc_status countThreads(const tinyc_options &options, const tinyc_collectives &ranks,
                          int64_t &threads, Error &error);

} // namespace tinyc::runtime
