#include "ptx/Syntax.h"

namespace fake_cuda {

std::optional<Type> typeNamed(std::string_view name) {
  if (name == "pred")
    return Type{Type::Predicate, 1};
  constexpr std::string_view letters = "busf";
  size_t letter = name.empty() ? letters.npos : letters.find(name[0]);
  if (letter == letters.npos)
    return std::nullopt;
  name.remove_prefix(1);
  int bits = name == "8" ? 8 : name == "16" ? 16 : name == "32" ? 32 : name == "64" ? 64 : 0;
  if (bits == 0)
    return std::nullopt;
  return Type{Type::Kind(Type::Bits + letter), bits};
}

std::optional<Space> spaceNamed(std::string_view name) {
  // Constant memory is global memory that nothing writes.
  if (name == "global" || name == "const")
    return Space::Global;
  if (name == "shared" || name == "shared::cta")
    return Space::Shared;
  if (name == "local")
    return Space::Local;
  if (name == "param" || name == "param::entry")
    return Space::Param;
  return std::nullopt;
}

} // namespace fake_cuda
