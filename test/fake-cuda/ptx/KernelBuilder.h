// Collects a kernel's names and instructions, and in the end gives each register its slot.

#pragma once

#include "ptx/Module.h"

#include <map>

namespace fake_cuda {

/// Until the kernel is finished, instructions hold these numbers in place of slots.
using Register = uint32_t;

class KernelBuilder {
public:
  KernelBuilder(Kernel &kernel, const Module &module);

  void openScope() { scopes.emplace_back(); }
  void closeScope() { scopes.pop_back(); }
  void declareRegister(std::string name, int bits);
  const Variable &declareVariable(const Declaration &declaration);
  void defineLabel(std::string_view name);

  /// Finds declared and special registers.
  std::optional<Register> findRegister(std::string_view name);
  uint64_t addressOf(std::string_view variable);
  Register temporary(int bits);
  Register literal(int bits, uint64_t value);
  int bitsOf(Register id) const { return registers[id].bits; }

  /// The first `results` operands are written. A branch names its label.
  void append(const Instruction &instruction, int results, const Kernel::Source &source,
              std::string_view label = {});
  void finish(const Kernel::Source &end);

private:
  static constexpr uint32_t unused = UINT32_MAX;
  struct RegisterInfo {
    int bits;
    std::optional<uint64_t> value;
    uint32_t firstUse = unused, lastUse = 0;
    /// Written before it is read, and only used between two labels, so its slot can be shared.
    bool isShortLived = false;
  };

  void noteUse(Register id, bool overwrites);
  void assignSlots();
  Slot newSlot(const RegisterInfo &info);

  Kernel &kernel;
  const Module &module;
  std::vector<RegisterInfo> registers;
  std::vector<std::unordered_map<std::string, Register>> scopes;
  std::map<std::pair<int, uint64_t>, Register> literals;
  std::unordered_map<std::string_view, uint32_t> labels;
  std::vector<std::pair<uint32_t, std::string_view>> branches;
  uint32_t lastLabel = 0;
};

} // namespace fake_cuda
