#include "compiler/Machine.h"

#include "compiler/Architecture.h"
#include "compiler/Device.h"

#include <map>
#include <unistd.h>

namespace tinyc::compiler {
namespace {

constexpr int64_t kibibyte = 1024;

const Architecture &withoutBf16(int64_t level) {
  while (architectureAt(level).multiplier != Multiplier::Fma)
    --level;
  return architectureAt(level);
}

Machine machineFor(const Architecture &named, Precision precision) {
  const Architecture &own = precision == Precision::Bf16 ? named : withoutBf16(named.level);
  return {.architecture = &own,
          .level = own.level,
          .arch = abi::nameOfLevel(own.level),
          .lanes = own.lanes,
          .registers = own.registers,
          .cacheBytes = own.cacheKibibytes * kibibyte,
          .precision = precision,
          .multiplier = own.multiplier};
}

/// Every architecture lets a workgroup have 99 KiB, and those for data centres hold two of 80.
constexpr Device nvidia(int64_t multiprocessors, int64_t residentThreads) {
  return {.multiprocessors = multiprocessors,
          .residentThreads = residentThreads,
          .sharedBytes = 80 * kibibyte,
          .copiesAsync = true,
          .widestHead = 128};
}

} // namespace

std::optional<Machine> Machine::named(llvm::StringRef arch, Precision precision) {
  // The host's level rather than its exact model, so that the runtime can check what a library
  // needs.
  if (arch == "native") {
    Machine machine = machineFor(hostArchitecture(), precision);
    if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
      machine.cacheBytes = std::clamp(bytes, 256 * kibibyte, 2048 * kibibyte);
    return machine;
  }
  // The real one's schedules, in code that this processor runs.
  if (arch == "simulated-bf16" || arch == "simulated-amx") {
    Machine machine =
        machineFor(architectureAt(arch.ends_with("amx") ? abi::X86Amx : abi::X86Bf16), precision);
    machine.architecture = &withoutBf16(hostArchitecture().level);
    machine.level = machine.architecture->level;
    machine.arch = arch;
    return machine;
  }
  for (const Architecture &architecture : architectures())
    if (arch == abi::nameOfLevel(architecture.level))
      return machineFor(architecture, precision);
  return std::nullopt;
}

Machine Machine::vulkan() {
  // A middling card. Mesa's lavapipe silently ends a shader's loops after 65,535 iterations.
  static constexpr Device device{.multiprocessors = 64,
                                 .residentThreads = 1536,
                                 .sharedBytes = 32 * kibibyte,
                                 .widestHead = 96,
                                 .mostIterations = 1 << 15};
  return {.device = &device, .arch = "vulkan", .lanes = 16};
}

Machine Machine::cuda(Precision precision, int64_t capability) {
  // The largest GPU of each architecture.
  static const std::map<int64_t, Device> devices = {
      {80, nvidia(108, 2048)}, {86, nvidia(84, 1536)},   {87, nvidia(16, 1536)},
      {89, nvidia(128, 1536)}, {90, nvidia(132, 2048)},  {100, nvidia(148, 2048)},
      {110, nvidia(20, 1536)}, {120, nvidia(170, 1536)}, {121, nvidia(48, 1536)}};
  return {.device = &std::prev(devices.upper_bound(capability))->second,
          .arch = "sm_" + std::to_string(capability),
          .lanes = 16,
          .precision = precision};
}

bool Machine::isSimulated() const {
  return multiplier != Multiplier::Fma && architecture->multiplier == Multiplier::Fma;
}

bool Machine::hasFma() const { return isGpu() || architecture->hasFma; }

double Machine::cyclesPerByte(double bytes) const {
  if (isGpu())
    return 1.0 / 3;
  constexpr double sharedCacheBytes = 8 << 20;
  if (2 * bytes <= static_cast<double>(cacheBytes))
    return 1.0 / 32;
  return bytes <= sharedCacheBytes ? 1.0 / 12 : 1.0 / 5;
}

} // namespace tinyc::compiler
