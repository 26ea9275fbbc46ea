// Turns the addresses of a warp into host pointers, and faults where the hardware would, or might.

#pragma once

#include "machine/Warp.h"

namespace fake_cuda {

/// The operand [base + offset] of an access to `size` bytes, which must be aligned to their size.
struct Access {
  Space space;
  Slot base;
  bool wideBase;
  int64_t offset;
  uint32_t size;
};

inline Access accessOf(const Instruction &instruction, int operand, uint32_t size) {
  return {instruction.space, instruction.operands[operand], instruction.wideAddress,
          instruction.immediate, size};
}

struct Pointers {
  enum class Pattern { Scattered, Consecutive, Same };
  /// A lane outside the mask has the pointer of a lane inside, so that loads need no mask.
  alignas(64) Lanes<std::byte *> lanes;
  Pattern pattern;
};

/// The mask must not be empty.
void resolve(const Access &access, const Warp &warp, Mask mask, Pointers &pointers);

/// For one lane, of whose bytes only the first `used` have to exist.
std::byte *resolveLane(const Access &access, const Warp &warp, int lane, uint32_t used);

} // namespace fake_cuda
