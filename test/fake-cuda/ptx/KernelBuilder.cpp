#include "ptx/KernelBuilder.h"

#include "machine/Warp.h"
#include "ptx/Lexer.h"

#include <span>
#include <utility>

namespace fake_cuda {
namespace {

size_t roundUp(size_t value, size_t step) { return (value + step - 1) / step * step; }

size_t slotBytes(int bits) { return bits == 1 ? sizeof(Mask) : warpSize * (bits == 64 ? 8 : 4); }

std::optional<SpecialRegister> specialNamed(std::string_view name) {
  if (name == "%laneid" || name == "%warpid")
    return SpecialRegister{0, name == "%laneid" ? Special::Lane : Special::Warp, 0};
  constexpr std::pair<std::string_view, Special> vectors[] = {{"%tid.", Special::Thread},
                                                              {"%ntid.", Special::BlockSize},
                                                              {"%ctaid.", Special::Block},
                                                              {"%nctaid.", Special::GridSize}};
  for (auto [prefix, kind] : vectors)
    if (name.substr(0, name.size() - 1) == prefix && name.back() >= 'x' && name.back() <= 'z')
      return SpecialRegister{0, kind, name.back() - 'x'};
  return std::nullopt;
}

} // namespace

KernelBuilder::KernelBuilder(Kernel &kernel, const Module &module)
    : kernel(kernel), module(module), scopes(1) {
  scopes[0]["WARP_SZ"] = literal(32, warpSize);
}

Register KernelBuilder::temporary(int bits) {
  registers.push_back({bits, std::nullopt});
  return registers.size() - 1;
}

Register KernelBuilder::literal(int bits, uint64_t value) {
  auto [entry, isNew] = literals.try_emplace({bits, value}, registers.size());
  if (isNew)
    registers.push_back({bits, value});
  return entry->second;
}

void KernelBuilder::declareRegister(std::string name, int bits) {
  auto [entry, isNew] = scopes.back().emplace(std::move(name), temporary(bits));
  if (!isNew)
    reject("'", entry->first, "' is defined twice");
}

std::optional<Register> KernelBuilder::findRegister(std::string_view name) {
  std::string key(name);
  for (size_t depth = scopes.size(); depth-- > 0;)
    if (auto found = scopes[depth].find(key); found != scopes[depth].end())
      return found->second;
  std::optional<SpecialRegister> special = specialNamed(name);
  if (!special)
    return std::nullopt;
  special->slot = scopes[0][key] = temporary(32);
  kernel.specials.push_back(*special);
  return special->slot;
}

const Variable &KernelBuilder::declareVariable(const Declaration &declaration) {
  constexpr uint64_t spacing = uint64_t{1} << variableShift;
  if (declaration.size + declaration.alignment > spacing / 2 ||
      !std::has_single_bit(declaration.alignment))
    reject("'", declaration.name, "' is too large, or its alignment is no power of two");
  Variable variable;
  variable.name = declaration.name;
  variable.space = declaration.space;
  variable.size = declaration.size;
  variable.isDynamic = declaration.size == 0;
  // No more aligned than it asks for.
  variable.address = (kernel.variables.size() + 1) * spacing + declaration.alignment;
  uint32_t &used = kernel.staticBytes[size_t(variable.space)];
  variable.offset = roundUp(used, declaration.alignment);
  used = variable.offset + variable.size;
  return kernel.variables.emplace_back(variable);
}

uint64_t KernelBuilder::addressOf(std::string_view variable) {
  for (const Variable &known : kernel.variables)
    if (known.name == variable)
      return known.address;
  auto found = module.variables.find(variable);
  if (found == module.variables.end())
    reject("unknown name '", variable, "'");
  const Declaration &declared = found->second;
  return declared.space == Space::Global ? declared.address : declareVariable(declared).address;
}

void KernelBuilder::defineLabel(std::string_view name) {
  lastLabel = kernel.code.size();
  if (!labels.emplace(name, lastLabel).second)
    reject("'", name, "' is defined twice");
}

void KernelBuilder::noteUse(Register id, bool overwrites) {
  RegisterInfo &info = registers[id];
  info.lastUse = kernel.code.size();
  if (info.firstUse == unused) {
    info.firstUse = info.lastUse;
    info.isShortLived = overwrites;
  }
  info.isShortLived &= info.firstUse >= lastLabel;
}

void KernelBuilder::append(const Instruction &instruction, int results,
                           const Kernel::Source &source, std::string_view label) {
  bool isUnguarded = instruction.guard == literal(1, 1) && !instruction.invertGuard;
  noteUse(instruction.guard, false);
  for (int i = instruction.operandCount; i-- > 0;) // the sources are read first
    noteUse(instruction.operands[i], i < results && isUnguarded);
  if (instruction.flow == Flow::Branch)
    branches.emplace_back(kernel.code.size(), label);
  kernel.code.push_back(instruction);
  kernel.sources.push_back(source);
}

void KernelBuilder::finish(const Kernel::Source &end) {
  Instruction exit;
  exit.flow = Flow::Exit;
  exit.guard = literal(1, 1);
  append(exit, 0, end);
  for (auto [index, label] : branches) {
    auto found = labels.find(label);
    if (found == labels.end())
      reject("kernel ", kernel.name, " has no label '", label, "'");
    kernel.code[index].immediate = found->second;
  }
  if (kernel.bytesOf(Space::Shared) > 48 << 10)
    reject("kernel ", kernel.name, " has more than 48 KiB of static shared memory");
  if (kernel.bytesOf(Space::Param) > 4096)
    reject("kernel ", kernel.name, " has more than 4096 bytes of parameters");
  assignSlots();
}

Slot KernelBuilder::newSlot(const RegisterInfo &info) {
  std::vector<std::byte> &file = kernel.initialRegisters;
  size_t size = slotBytes(info.bits);
  Slot slot = roundUp(file.size(), std::min<size_t>(size, 64));
  file.resize(slot + size, std::byte{poison});
  if (!info.value)
    return slot;
  uint64_t value = info.bits == 1 && *info.value ? allLanes : *info.value;
  size_t step = info.bits == 64 ? 8 : 4;
  for (size_t offset = 0; offset < size; offset += step)
    std::memcpy(&file[slot + offset], &value, step);
  return slot;
}

// A compiler's PTX has a register for every value. With the short-lived ones sharing slots, a
// warp's registers stay in the processor's cache.
void KernelBuilder::assignSlots() {
  std::vector<Slot> slots(registers.size(), unused);
  std::map<size_t, std::vector<Slot>> freeSlots; // by size
  std::vector<Register> ended;
  for (uint32_t index = 0; index < kernel.code.size(); ++index) {
    auto assign = [&](Slot &operand) {
      Register id = operand;
      RegisterInfo &info = registers[id];
      if (slots[id] == unused) {
        std::vector<Slot> &free = freeSlots[slotBytes(info.bits)];
        if (info.isShortLived && !free.empty()) {
          slots[id] = free.back();
          free.pop_back();
        } else {
          slots[id] = newSlot(info);
        }
      }
      if (info.lastUse == index && std::exchange(info.isShortLived, false))
        ended.push_back(id);
      operand = slots[id];
    };
    Instruction &instruction = kernel.code[index];
    assign(instruction.guard);
    for (Slot &operand : std::span(instruction.operands.data(), instruction.operandCount))
      assign(operand);
    for (Register id : ended)
      freeSlots[slotBytes(registers[id].bits)].push_back(slots[id]);
    ended.clear();
  }
  for (SpecialRegister &special : kernel.specials)
    special.slot = slots[special.slot];
}

} // namespace fake_cuda
