#include "runtime/Abi.h"
#include "runtime/platform/Processor.h"

#include <sys/auxv.h>

namespace tinyc::runtime {

int64_t processorLevel() {
  constexpr unsigned long bf16 = 1 << 14; // HWCAP2_BF16, since Linux 5.6
  return getauxval(AT_HWCAP2) & bf16 ? abi::ArmBf16 : abi::ArmV8;
}

bool canRun(int64_t level) { return level <= processorLevel(); }

/// The control register is the low half, and the flags are the high one.
uint64_t ownFloatMode() { return 1 << 24; }

uint64_t exchangeFloatMode(uint64_t mode) {
  uint64_t control = 0, flags = 0;
  asm volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control), "=r"(flags) : : "memory");
  asm volatile("msr fpcr, %0\n\tmsr fpsr, %1"
               :
               : "r"(mode & UINT32_MAX), "r"(mode >> 32)
               : "memory");
  return flags << 32 | control;
}

/// Most cores take no time over `yield`.
void relax() { asm volatile("isb"); }

} // namespace tinyc::runtime
