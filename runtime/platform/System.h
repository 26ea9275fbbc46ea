// What differs between operating systems. Each has a file beside this one.

#pragma once

#include <stddef.h>
#include <stdint.h>

namespace tinyc::runtime {

#ifdef __wasi__
constexpr bool hasThreads = false;
#else
constexpr bool hasThreads = true;
#endif

/// The cores that this process may use, by its affinity and its quota.
int64_t availableCores();

/// Fresh memory, which is zero; null if there is none.
void *mapPages(size_t bytes);
void unmapPages(void *memory, size_t bytes);
void preferHugePages(void *memory, size_t bytes);

/// Lets the system take back the memory of bytes that will not be read soon. They keep their
/// values, and come from their file again if they are.
void pageOut(const char *bytes, int64_t count);

} // namespace tinyc::runtime
