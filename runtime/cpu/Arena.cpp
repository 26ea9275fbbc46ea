#include "runtime/cpu/Arena.h"

#include "runtime/Abi.h"
#include "runtime/cpu/Quotas.h"
#include "runtime/platform/System.h"

#include <string.h>
#include <utility>

namespace tinyc::runtime {
namespace {

constexpr size_t hugePage = 2 << 20;

/// Beyond the reach of the first-level TLB, a huge page saves misses. Being contiguous, it also
/// spreads evenly over the sets of the second-level cache.
constexpr int64_t smallestHugeArena = 256 << 10;

size_t roundUp(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

char *align(void *pointer, size_t unit) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  return static_cast<char *>(pointer) + (roundUp(address, unit) - address);
}

} // namespace

Arena::~Arena() {
  if (mapping)
    unmapPages(mapping, mappingBytes);
}

tinyc_status Arena::map(int64_t bytes, Error &error) {
  // The system might grant the mapping, and kill the process once the first step fills it.
  if (const int64_t limit = memoryLimit(); bytes > limit)
    return error.fail(TINYC_ERROR_RESOURCES,
                      "the model needs %jd MiB of memory, and this process can have %jd MiB",
                      (bytes >> 20) + 1, limit >> 20);
  const size_t unit = bytes >= smallestHugeArena ? hugePage : abi::alignment;
  const size_t usable = roundUp(bytes, unit);
  void *memory = mapPages(usable + unit);
  if (!memory)
    return error.fail(TINYC_ERROR_RESOURCES,
                      "the model needs %jd MiB of memory, which the system cannot provide",
                      (bytes >> 20) + 1);
  mapping = memory;
  mappingBytes = usable + unit;
  usableBytes = bytes;
  start = align(memory, unit);
  if (unit == hugePage)
    preferHugePages(start, usable);
  return TINYC_OK;
}

void Arena::borrow(void *memory, int64_t bytes) {
  start = align(memory, abi::alignment);
  usableBytes = bytes;
  memset(start, 0, bytes);
}

tinyc_status Arena::grow(int64_t bytes, int64_t keptBytes, Error &error) {
  Arena larger;
  TINYC_TRY(larger.map(bytes, error));
  memcpy(larger.start, start, keptBytes);
  std::swap(mapping, larger.mapping);
  std::swap(mappingBytes, larger.mappingBytes);
  start = larger.start;
  usableBytes = bytes;
  return TINYC_OK;
}

} // namespace tinyc::runtime
