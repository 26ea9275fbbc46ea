// All that the compiler knows about a family of processors, and about each of its levels.

#pragma once

#include "compiler/Machine.h"

#include "llvm/ADT/ArrayRef.h"

namespace tinyc::compiler {

/// A family of processors with its operating system. A library is for one platform.
struct Platform {
  enum Format : uint8_t { Elf, Wasm };

  llvm::StringLiteral triple;
  Format format;
  int64_t pointerBytes = 8;
  /// The most memory that a model may take.
  int64_t mostBytes = INT64_MAX;
  /// Whether processes train together on it, so that a library is worth a second step for them.
  bool hasRanks = true;
  /// For ELF: the linker's name for it, and the first release of glibc that ran on it.
  llvm::StringLiteral emulation = "", firstGlibc = "";

  llvm::StringRef processor() const { return triple.split('-').first; }
};

struct Architecture {
  abi::Level level;
  const Platform &platform;
  /// As LLVM names them.
  llvm::StringLiteral processor, features = "";
  int64_t lanes = 4, registers, cacheKibibytes;
  bool hasFma = true;
  /// Whether a multiply-add takes a factor from any lane of a vector, so that none is broadcast.
  bool multipliesByLane = false;
  /// Whether a step of a product loads all its factors before it multiplies any.
  bool loadsFirst = false;
  /// Under `Precision::Bf16`.
  Multiplier multiplier = Multiplier::Fma;
  /// For `Multiplier::Bf16Dot`.
  llvm::StringLiteral dotIntrinsic = "";
};

/// In the order of their levels.
llvm::ArrayRef<Architecture> architectures();

inline const Architecture &architectureAt(int64_t level) { return architectures()[level - 1]; }

/// The highest level of the processor that the compiler runs on.
const Architecture &hostArchitecture();

} // namespace tinyc::compiler
