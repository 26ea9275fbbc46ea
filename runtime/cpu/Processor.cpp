#include "runtime/cpu/Processor.h"

#include "runtime/Abi.h"
#include "runtime/cpu/Quotas.h"

#include <algorithm>
#include <cpuid.h>
#include <sched.h>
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

int64_t availableCores() {
  cpu_set_t allowed[8]; // One set holds only 1024 cores.
  if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
    return 1;
  return std::min<int64_t>(CPU_COUNT_S(sizeof allowed, allowed), coreLimit());
}

tinyc_status countThreads(const tinyc_options &options, const tinyc_collectives &ranks,
                          int64_t &threads, Error &error) {
  constexpr int64_t maxThreads = 4096;
  if (options.threads < 0 || options.threads > maxThreads)
    return error.fail(TINYC_ERROR_ARGUMENT, "the number of threads must be 1 to %ld, not %ld",
                      maxThreads, options.threads);
  // A launcher may have bound this rank to its share already, or to any other set of cores.
  const int64_t own = availableCores();
  const int64_t shared = ranks.local_cores ? std::min(ranks.local_cores, coreLimit()) : own;
  threads =
      options.threads ? options.threads : std::clamp<int64_t>(shared / ranks.local_ranks, 1, own);
  return TINYC_OK;
}

} // namespace tinyc::runtime
