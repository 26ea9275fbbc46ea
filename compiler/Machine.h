#pragma once

#include "runtime/Abi.h"

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace tinyc::compiler {

enum class Target { Cpu, Vulkan, Cuda };

inline const char *nameOf(Target target) {
  return target == Target::Cpu ? "cpu" : target == Target::Vulkan ? "vulkan" : "cuda";
}

/// Of the factors of contractions and, for `Bf16`, of the activations in memory. Arithmetic, sums
/// and trained parameters are always `f32`.
enum class Precision { F32, Tf32, Bf16 };

/// What multiplies a CPU's matrices: `f32` multiply-adds, dot products of `bf16` pairs, or AMX.
enum class Multiplier { Fma, Bf16Dot, Amx };

constexpr int64_t floatsPerLine = 16;

struct Architecture;
struct Device;

/// What the passes and the code generator know about a processor.
struct Machine {
  /// Takes `native`, a level's name, or for tests `simulated-bf16` or `simulated-amx`. In `f32` a
  /// level that adds only `bf16` instructions means the one below it.
  static std::optional<Machine> named(llvm::StringRef arch, Precision precision = Precision::F32);
  /// A GPU counts as one of its multiprocessors, with twice `lanes` operations per cycle.
  static Machine vulkan();
  static Machine cuda(Precision precision, int64_t capability = 80);

  /// A CPU has the one, and a GPU the other.
  const Architecture *architecture = nullptr;
  const Device *device = nullptr;
  /// The `abi::Level` that its code needs, and its name.
  int64_t level = 0;
  std::string arch;
  /// Floats per vector, and vector registers.
  int64_t lanes = 0, registers = 0;
  /// The cache that a core has to itself.
  int64_t cacheBytes = 0;
  Precision precision = Precision::F32;
  Multiplier multiplier = Multiplier::Fma;

  /// Whether the multiplier's instructions have to be spelt out in plain vectors.
  bool isSimulated() const;
  bool isGpu() const { return device != nullptr; }
  bool hasTensorCores() const { return isGpu() && precision != Precision::F32; }
  bool hasFma() const;

  /// Multiply-adds that a core finishes per cycle.
  double productsPerCycle() const { return static_cast<double>(hasFma() ? 2 * lanes : lanes); }

  /// The cycles that a core spends on each byte of a stream through `bytes` of memory.
  double cyclesPerByte(double bytes) const;
};

} // namespace tinyc::compiler
