// A kernel as it is executed: every name resolved, and a function chosen for each instruction.

#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fake_cuda {

constexpr int warpSize = 32;
/// A bit for each lane of a warp.
using Mask = uint32_t;
constexpr Mask allLanes = ~Mask{0};

/// The offset of a register in a warp's register file. A predicate is one Mask; any other register
/// is an array with 4 or 8 bytes for each lane. Literals are registers too.
using Slot = uint32_t;

enum class Space : uint8_t { Generic, Global, Shared, Local, Param };
constexpr int spaceCount = 5;

/// What cvta adds to an address in a space to make it generic.
constexpr int windowShift = 60;
constexpr uint64_t window(Space space) {
  return space <= Space::Global ? 0 : uint64_t(space) << windowShift;
}

struct Instruction;
struct Warp;
using Handler = void (*)(const Instruction &, Warp &, Mask);

enum class Flow : uint8_t {
  Next,
  Branch,
  Exit,
  Barrier,
  Members,  ///< waits for the lanes that its last operand names
  WholeWarp ///< waits for all 32 lanes
};

struct Instruction {
  Handler execute = nullptr;
  Slot guard = 0;
  Mask invertGuard = 0;
  Flow flow = Flow::Next;
  Space space = Space::Generic;
  bool wideAddress = false;
  uint8_t operandCount = 0;
  /// In the order of the text, with vectors spread out.
  std::array<Slot, 14> operands{};
  /// What the handler or the flow makes of it: an address's offset, a count, a branch's target.
  int64_t immediate = 0;
  /// For an instruction that rounds or flushes in its own way, what `execute` then calls.
  Handler inner = nullptr;
};

/// Shared, local and parameter variables lie far apart, so that an access which leaves one faults
/// rather than reaches the next. Variable i starts a little above (i + 1) << variableShift.
constexpr int variableShift = 20;
struct Variable {
  std::string_view name;
  Space space = Space::Shared;
  uint32_t address = 0, size = 0;
  uint32_t offset = 0; ///< in the storage of its space
  bool isDynamic = false;
};

enum class Special : uint8_t { Thread, BlockSize, Block, GridSize, Lane, Warp };
struct SpecialRegister {
  Slot slot;
  Special kind;
  int axis;
};

using Dim3 = std::array<uint32_t, 3>;

struct Kernel {
  struct Source {
    int line;
    std::string_view text;
  };

  std::string name;
  std::vector<Instruction> code;
  std::vector<Source> sources; ///< for each instruction
  /// What a warp's registers start as: the literals, and poison.
  std::vector<std::byte> initialRegisters;
  std::vector<SpecialRegister> specials;
  std::vector<Variable> variables;
  std::array<uint32_t, spaceCount> staticBytes{};
  uint32_t maxThreads = 1024;
  Dim3 requiredBlock{}; ///< zeros if any will do

  uint32_t bytesOf(Space space) const { return staticBytes[size_t(space)]; }
};

} // namespace fake_cuda
