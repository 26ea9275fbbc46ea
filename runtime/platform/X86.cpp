#include "runtime/Abi.h"
#include "runtime/platform/Processor.h"

#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tinyc::runtime {
namespace {

/// The feature bits that the levels are defined by.
struct Features {
  uint32_t basic = 0;      // CPUID 1, ECX
  uint32_t structured = 0; // CPUID 7, EBX
  uint32_t tiles = 0;      // CPUID 7, EDX
  uint32_t recent = 0;     // CPUID 7.1, EAX
  uint32_t extended = 0;   // CPUID 0x80000001, ECX
  uint32_t savedState = 0; // XCR0: the registers that the operating system preserves

  bool includes(const Features &other) const {
    return !(other.basic & ~basic) && !(other.structured & ~structured) &&
           !(other.tiles & ~tiles) && !(other.recent & ~recent) && !(other.extended & ~extended) &&
           !(other.savedState & ~savedState);
  }
};

// GCC and Clang name these bits differently.
constexpr uint32_t amxBf16 = 1 << 22, amxTile = 1 << 24;
constexpr int tileConfigState = 17, tileDataState = 18;

/// What each level after the first adds.
constexpr Features levels[] = {
    {.basic = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B,
     .extended = bit_LAHF_LM},
    {.basic = bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_OSXSAVE,
     .structured = bit_AVX2 | bit_BMI | bit_BMI2,
     .extended = bit_LZCNT,
     .savedState = 0x06},
    {.structured = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL,
     .savedState = 0xe0},
    {.recent = bit_AVX512BF16},
    {.tiles = amxBf16 | amxTile, .savedState = 1 << tileConfigState | 1 << tileDataState}};

Features processorFeatures() {
  Features features;
  uint32_t unused[3], lastSubleaf = 0;
  __get_cpuid(1, &unused[0], &unused[1], &features.basic, &unused[2]);
  __get_cpuid_count(7, 0, &lastSubleaf, &features.structured, &unused[0], &features.tiles);
  if (lastSubleaf >= 1)
    __get_cpuid_count(7, 1, &features.recent, &unused[0], &unused[1], &unused[2]);
  __get_cpuid(0x80000001, &unused[0], &unused[1], &features.extended, &unused[2]);
  if (features.basic & bit_OSXSAVE)
    asm volatile("xgetbv" : "=a"(features.savedState), "=d"(unused[0]) : "c"(0));
  return features;
}

/// Once granted, it holds for the whole process, whose signal stacks must then have room for the
/// tiles. So only a library that needs them asks.
bool requestTiles() {
  constexpr int requestPermission = 0x1023; // ARCH_REQ_XCOMP_PERM, since Linux 5.16
  return syscall(SYS_arch_prctl, requestPermission, tileDataState) == 0;
}

} // namespace

int64_t processorLevel() {
  const Features features = processorFeatures();
  int64_t level = abi::X86V1;
  for (const Features &added : levels) {
    if (!features.includes(added))
      break;
    ++level;
  }
  return level;
}

bool canRun(int64_t level) {
  return level <= processorLevel() && (level < abi::X86Amx || requestTiles());
}

uint64_t ownFloatMode() { return 0x9fc0; }

uint64_t exchangeFloatMode(uint64_t mode) {
  const auto wanted = static_cast<uint32_t>(mode);
  uint32_t old = 0;
  asm volatile("stmxcsr %0\n\tldmxcsr %1" : "=m"(old) : "m"(wanted) : "memory");
  return old;
}

void relax() { __builtin_ia32_pause(); }

} // namespace tinyc::runtime
