// An instruction as it is written. Every name is a view of the module's text.

#pragma once

#include "machine/Kernel.h"

#include <optional>

namespace fake_cuda {

struct Type {
  enum Kind : uint8_t { Predicate, Bits, Unsigned, Signed, Float };
  Kind kind;
  int bits;
};

/// From a name without its dot, such as "f32".
std::optional<Type> typeNamed(std::string_view name);
std::optional<Space> spaceNamed(std::string_view name);

struct Operand {
  enum Kind : uint8_t { Value, Address, Vector, Pair };
  Kind kind = Value;
  bool negated = false;
  std::string_view name; ///< empty for a literal
  uint64_t number = 0;   ///< a literal, or what is added to the name
  std::vector<Operand> elements;
};

struct Statement {
  std::optional<Operand> guard;
  std::string_view opcode;
  std::vector<Operand> operands;
  Kernel::Source source{};
};

/// A variable in any space.
struct Declaration {
  std::string_view name;
  Space space = Space::Global;
  uint32_t alignment = 1;
  uint64_t size = 0; ///< 0 for name[]
  std::vector<std::byte> contents;
  uint64_t address = 0; ///< of a global one, once it is allocated
};

} // namespace fake_cuda
