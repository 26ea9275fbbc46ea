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

/// What multiplies a CPU's matrices: `f32` multiply-adds, `vdpbf16ps`, or AMX tiles.
enum class Multiplier { Fma, Bf16Dot, Amx };

constexpr int64_t floatsPerLine = 16;

/// What the passes and the code generator know about a processor.
struct Machine {
  /// Takes `native`, a level's name, or for tests `simulated-bf16` or `simulated-amx`. In `f32` the
  /// levels above `x86-64-v4` have nothing to add, and mean that one.
  static std::optional<Machine> named(llvm::StringRef arch, Precision precision = Precision::F32);
  /// A GPU counts as one of its multiprocessors, with twice `lanes` operations per cycle.
  static Machine vulkan();
  static Machine cuda(Precision precision);

  /// The `abi::X86Level` that its code needs, and its name.
  int64_t level;
  std::string arch;
  /// Floats per vector, and vector registers.
  int64_t lanes, registers;
  /// The cache that a core has to itself.
  int64_t cacheBytes;
  /// The memory that a workgroup may use; only a GPU has any.
  int64_t sharedBytes = 0;
  Precision precision = Precision::F32;
  Multiplier multiplier = Multiplier::Fma;

  /// Whether the multiplier's instructions have to be spelt out in plain vectors.
  bool isSimulated() const { return multiplier != Multiplier::Fma && level < abi::X86Bf16; }
  bool isGpu() const { return sharedBytes > 0; }
  bool hasTensorCores() const { return isGpu() && precision != Precision::F32; }
  bool hasFma() const { return isGpu() || level >= abi::X86V3; }

  /// Multiply-adds that a core finishes per cycle.
  double productsPerCycle() const { return static_cast<double>(hasFma() ? 2 * lanes : lanes); }

  /// The cycles that a core spends on each byte of a stream through `bytes` of memory.
  double cyclesPerByte(double bytes) const;
};

} // namespace tinyc::compiler
