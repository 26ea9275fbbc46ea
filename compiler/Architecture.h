// All that the compiler knows about a family of processors, and about each of its levels.

#pragma once

#include "compiler/Machine.h"

#include "llvm/ADT/ArrayRef.h"

namespace tinyc::compiler {

/// A family of processors with its operating system. A library is for one platform.
struct Platform {
  enum Format : uint8_t { Elf, Wasm };

  /// That of its lowest level.
  llvm::StringLiteral name;
  llvm::StringLiteral triple;
  Format format;
  /// The most memory that a model may take.
  int64_t mostBytes;
  /// For ELF: the linker's name for it, and the first release of glibc that ran on it.
  llvm::StringLiteral emulation = "", firstGlibc = "";
};

struct Architecture {
  abi::Level level;
  const Platform &platform;
  /// As LLVM names them.
  llvm::StringLiteral processor, features = "";
  int64_t lanes = 4, registers, cacheKibibytes;
  bool hasFma = true;
  /// Whether a vector moves under a mask in one instruction.
  bool hasMaskedMoves = false;
  /// Whether a multiply-add takes a factor from any lane of a vector, so that none is broadcast.
  bool multipliesByLane = false;
  /// Under `Precision::Bf16`.
  Multiplier multiplier = Multiplier::Fma;
};

/// In the order of their levels.
llvm::ArrayRef<Architecture> architectures();

inline const Architecture &architectureAt(int64_t level) { return architectures()[level - 1]; }

/// The highest level of the processor that the compiler runs on.
const Architecture &hostArchitecture();

/// A GPU's library is for the compiler's own platform.
inline const Platform &platformOf(Target target, int64_t level) {
  return (target == Target::Cpu ? architectureAt(level) : hostArchitecture()).platform;
}

} // namespace tinyc::compiler
