#include "runtime/cpu/Quotas.h"
#include "runtime/platform/System.h"

#include <algorithm>
#include <sched.h>
#include <sys/mman.h>

namespace tinyc::runtime {

int64_t availableCores() {
  cpu_set_t allowed[8]; // One set holds only 1024 cores.
  if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
    return 1;
  return std::min<int64_t>(CPU_COUNT_S(sizeof allowed, allowed), coreLimit());
}

void *mapPages(size_t bytes) {
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}

void unmapPages(void *memory, size_t bytes) { munmap(memory, bytes); }

void preferHugePages(void *memory, size_t bytes) { madvise(memory, bytes, MADV_HUGEPAGE); }

void pageOut(const char *bytes, int64_t count) {
  constexpr int advice = 21; // MADV_PAGEOUT, which the headers of glibc 2.28 lack.
  constexpr int64_t largestPage = 64 << 10;
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(bytes) % largestPage);
  if (count > skipped)
    madvise(const_cast<char *>(bytes + skipped), count - skipped, advice);
}

} // namespace tinyc::runtime
