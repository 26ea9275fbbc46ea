// What differs between families of processors. Each has a file beside this one.

#pragma once

#include <stdint.h>

namespace tinyc::runtime {

/// The highest `abi::Level` that both the processor and the operating system support.
int64_t processorLevel();

/// Whether this process may run code of a level of its family. For AMX it asks Linux, which may
/// refuse.
bool canRun(int64_t level);

/// Round to nearest, trap on nothing, and flush subnormal numbers to zero: decaying optimizer state
/// drifts into them, and each may cost a hundred cycles.
uint64_t ownFloatMode();

/// Sets this thread's floating-point mode and flags, and gives the old ones.
uint64_t exchangeFloatMode(uint64_t mode);

/// A moment's pause in a loop that polls.
void relax();

} // namespace tinyc::runtime
