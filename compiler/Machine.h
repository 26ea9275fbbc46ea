#pragma once

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace tinyc::compiler {

enum class Target { Cpu, Vulkan, Cuda };

inline const char *nameOf(Target target) {
  return target == Target::Cpu ? "cpu" : target == Target::Vulkan ? "vulkan" : "cuda";
}

/// Of the factors of contractions. Sums, parameters and all else are always `f32`.
enum class Precision { F32, Tf32, Bf16 };

constexpr int64_t floatsPerLine = 16;

/// What the passes and the code generator know about a processor.
struct Machine {
  /// Takes `native`, `x86-64`, or `x86-64-v2` to `x86-64-v4`.
  static std::optional<Machine> named(llvm::StringRef arch);
  /// A GPU counts as one of its multiprocessors, with twice `lanes` operations per cycle.
  static Machine vulkan();
  static Machine cuda(bool withTensorCores);

  /// The x86-64 level, from 1 to 4, and LLVM's name for it.
  int64_t level;
  std::string arch;
  /// Floats per vector, and vector registers.
  int64_t lanes, registers;
  /// The cache that a core has to itself.
  int64_t cacheBytes;
  /// The memory that a workgroup may use; only a GPU has any.
  int64_t sharedBytes = 0;
  bool hasTensorCores = false;

  bool isGpu() const { return sharedBytes > 0; }
  bool hasFma() const { return isGpu() || level >= 3; }

  /// Multiply-adds that a core finishes per cycle.
  double productsPerCycle() const { return static_cast<double>(hasFma() ? 2 * lanes : lanes); }

  /// The cycles that a core spends on each byte of a stream through `bytes` of memory.
  double cyclesPerByte(double bytes) const;
};

} // namespace tinyc::compiler
