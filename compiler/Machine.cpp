#include "compiler/Machine.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"

#include <unistd.h>

namespace tinyc::compiler {
namespace {

constexpr int64_t kibibyte = 1024;

Machine atLevel(int64_t level, Precision precision) {
  if (precision != Precision::Bf16)
    level = std::min<int64_t>(level, abi::X86V4);
  // SSE, AVX2 or AVX-512.
  const int64_t doublings = (level >= abi::X86V3) + (level >= abi::X86V4);
  return {.level = level,
          .arch = abi::nameOfLevel(level),
          .lanes = 4 << doublings,
          .registers = level >= abi::X86V4 ? 32 : 16,
          .cacheBytes = (level == abi::X86Amx ? 2048 : 256 << doublings) * kibibyte,
          .precision = precision,
          .multiplier = level == abi::X86Amx    ? Multiplier::Amx
                        : level == abi::X86Bf16 ? Multiplier::Bf16Dot
                                                : Multiplier::Fma};
}

/// The host's level rather than its exact model, so that the runtime can check what a library
/// needs.
int64_t hostLevel() {
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  const std::initializer_list<llvm::StringRef> additions[] = {
      {"cx16", "sahf", "popcnt", "sse4.2", "ssse3"},
      {"avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"},
      {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
      {"avx512bf16"},
      {"amx-tile", "amx-bf16"}};
  const auto *lacking = llvm::find_if_not(additions, [&](auto names) {
    return llvm::all_of(names, [&](llvm::StringRef name) { return features.lookup(name); });
  });
  return abi::X86V1 + (lacking - additions);
}

} // namespace

std::optional<Machine> Machine::named(llvm::StringRef arch, Precision precision) {
  if (arch == "native") {
    Machine machine = atLevel(hostLevel(), precision);
    if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
      machine.cacheBytes = std::clamp(bytes, 256 * kibibyte, 2048 * kibibyte);
    return machine;
  }
  // The real one's schedules, in code that this processor runs.
  if (arch == "simulated-bf16" || arch == "simulated-amx") {
    Machine machine = atLevel(arch.ends_with("amx") ? abi::X86Amx : abi::X86Bf16, precision);
    machine.level = std::min<int64_t>(hostLevel(), abi::X86V4);
    machine.arch = arch;
    return machine;
  }
  for (int64_t level = abi::X86V1; level <= abi::X86Amx; ++level)
    if (arch == abi::nameOfLevel(level))
      return atLevel(level, precision);
  return std::nullopt;
}

Machine Machine::vulkan() { return {0, "vulkan", 16, 0, 0, 32 * kibibyte}; }

Machine Machine::cuda(Precision precision) {
  // Tensor cores need deeper tiles. Without them two workgroups fit into any multiprocessor.
  return {0, "cuda", 16, 0, 0, (precision == Precision::F32 ? 48 : 80) * kibibyte, precision};
}

double Machine::cyclesPerByte(double bytes) const {
  if (isGpu())
    return 1.0 / 3;
  constexpr double sharedCacheBytes = 8 << 20;
  if (2 * bytes <= static_cast<double>(cacheBytes))
    return 1.0 / 32;
  return bytes <= sharedCacheBytes ? 1.0 / 12 : 1.0 / 5;
}

} // namespace tinyc::compiler
