#include "compiler/Machine.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"

#include <unistd.h>

namespace tinyc::compiler {
namespace {

constexpr int64_t kibibyte = 1024;

const Machine levels[] = {{1, "x86-64", 4, 16, 256 * kibibyte},
                          {2, "x86-64-v2", 4, 16, 256 * kibibyte},
                          {3, "x86-64-v3", 8, 16, 512 * kibibyte},
                          {4, "x86-64-v4", 16, 32, 1024 * kibibyte}};

/// The host's level rather than its exact model, so that the runtime can check what a library
/// needs.
Machine host() {
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  auto has = [&](std::initializer_list<llvm::StringRef> names) {
    return llvm::all_of(names, [&](llvm::StringRef name) { return features.lookup(name); });
  };
  const bool v2 = has({"cx16", "sahf", "popcnt", "sse4.2", "ssse3"});
  const bool v3 = v2 && has({"avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"});
  const bool v4 = v3 && has({"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"});
  Machine machine = levels[v2 + v3 + v4];
  if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
    machine.cacheBytes = std::clamp(bytes, 256 * kibibyte, 2048 * kibibyte);
  return machine;
}

} // namespace

std::optional<Machine> Machine::named(llvm::StringRef arch) {
  if (arch == "native")
    return host();
  for (const Machine &machine : levels)
    if (machine.arch == arch)
      return machine;
  return std::nullopt;
}

Machine Machine::vulkan() { return {0, "vulkan", 16, 0, 0, 32 * kibibyte}; }

Machine Machine::cuda(bool withTensorCores) {
  // Tensor cores need deeper tiles. Without them two workgroups fit into any multiprocessor.
  return {0, "cuda", 16, 0, 0, (withTensorCores ? 80 : 48) * kibibyte, withTensorCores};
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
