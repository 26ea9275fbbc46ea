#include "isa/Decoder.h"

#include "ptx/Lexer.h"

#include <algorithm>
#include <xmmintrin.h>

namespace fake_cuda {
namespace {

void runInFloatMode(const Instruction &instruction, Warp &warp, Mask mask) {
  _mm_setcsr(_MM_MASK_MASK | instruction.immediate);
  instruction.inner(instruction, warp, mask);
  _mm_setcsr(_MM_MASK_MASK);
}

template <class To, class From>
constexpr Handler convert = applyToLanes<decltype([](From value) { return To(value); }), To, From>;
constexpr Handler invert = applyToLanes<std::logical_not<>, bool, bool>;

} // namespace

Decoder::Decoder(const Statement &statement, KernelBuilder &builder)
    : statement(statement), builder(builder) {
  for (size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = statement.opcode.find('.', start);
    parts.push_back(statement.opcode.substr(start, end - start));
  }
  instruction.guard = builder.literal(1, 1);
  if (statement.guard) {
    Operand guard = *statement.guard;
    instruction.invertGuard = std::exchange(guard.negated, false) ? allLanes : 0;
    instruction.guard = valueOf(guard, 1);
  }
}

void Decoder::unknown() const { reject("unknown instruction '", statement.source.text, "'"); }

bool Decoder::take(std::string_view modifier) {
  auto found = std::find(parts.begin() + 1, parts.end(), modifier);
  if (found == parts.end())
    return false;
  parts.erase(found);
  return true;
}

std::string_view Decoder::takeAny(std::initializer_list<std::string_view> modifiers) {
  for (std::string_view modifier : modifiers)
    if (take(modifier))
      return modifier;
  return {};
}

void Decoder::require(std::initializer_list<std::string_view> modifiers) {
  for (std::string_view modifier : modifiers)
    if (!take(modifier))
      unknown();
}

std::optional<Type> Decoder::peekType() const {
  auto found = std::find_if(parts.begin() + 1, parts.end(), typeNamed);
  return found == parts.end() ? std::nullopt : typeNamed(*found);
}

Type Decoder::takeType() {
  auto found = std::find_if(parts.begin() + 1, parts.end(), typeNamed);
  if (found == parts.end())
    unknown();
  Type type = *typeNamed(*found);
  parts.erase(found);
  return type;
}

Space Decoder::takeSpace() {
  auto found = std::find_if(parts.begin() + 1, parts.end(), spaceNamed);
  if (found == parts.end())
    return Space::Generic;
  Space space = *spaceNamed(*found);
  parts.erase(found);
  return space;
}

bool Decoder::takeFloatMode() {
  constexpr unsigned subnormalsAreZero = 0x40;
  std::string_view rounding = takeAny({"rn", "rz", "rm", "rp"});
  unsigned mode = rounding == "rz"   ? _MM_ROUND_TOWARD_ZERO
                  : rounding == "rm" ? _MM_ROUND_DOWN
                  : rounding == "rp" ? _MM_ROUND_UP
                                     : _MM_ROUND_NEAREST;
  if (take("ftz"))
    mode |= _MM_FLUSH_ZERO_ON | subnormalsAreZero;
  if (mode)
    floatMode = mode;
  return !rounding.empty();
}

void Decoder::allowWiderRegisters(bool signedResult) {
  allowsWider = true;
  extendsSign = signedResult;
}

const Operand &Decoder::peekOperand(size_t ahead) const {
  if (nextOperand + ahead >= statement.operands.size())
    unknown();
  return statement.operands[nextOperand + ahead];
}

const Operand &Decoder::takeOperand() {
  const Operand &operand = peekOperand();
  ++nextOperand;
  return operand;
}

std::span<const Operand> Decoder::takeElements(size_t count) {
  const Operand &operand = takeOperand();
  if (operand.kind == Operand::Value && count == 1)
    return {&operand, 1};
  if (operand.kind != Operand::Vector || operand.elements.size() != count)
    unknown();
  return operand.elements;
}

void Decoder::push(Register id) { instruction.operands.at(instruction.operandCount++) = id; }

bool Decoder::needsConversion(const Operand &operand, Register id, int bits) const {
  int declared = builder.bitsOf(id);
  if (declared != bits && !(allowsWider && declared > bits))
    reject("'", operand.name, "' has ", declared, " bits, not ", bits, ", in '",
           statement.source.text, "'");
  return declared == 64 && bits < 64;
}

Instruction Decoder::conversion(Handler handler, Register to, Register from) const {
  Instruction made;
  made.execute = handler;
  made.guard = instruction.guard;
  made.invertGuard = instruction.invertGuard;
  made.operands = {to, from};
  made.operandCount = 2;
  return made;
}

Register Decoder::valueOf(const Operand &operand, int bits) {
  if (operand.name.empty())
    return builder.literal(bits, operand.number);
  std::optional<Register> id = builder.findRegister(operand.name);
  if (!id)
    return builder.literal(bits, builder.addressOf(operand.name) + operand.number);
  if (operand.number || (operand.negated && bits != 1))
    unknown();
  if (!needsConversion(operand, *id, bits) && !operand.negated)
    return *id;
  Register converted = builder.temporary(bits);
  Handler handler = operand.negated ? invert : convert<uint32_t, uint64_t>;
  builder.append(conversion(handler, converted, *id), 1, statement.source);
  return converted;
}

void Decoder::addResult(const Operand &operand, int bits) {
  ++results;
  if (operand.name == "_")
    return push(builder.temporary(bits));
  std::optional<Register> id =
      operand.name.empty() ? std::nullopt : builder.findRegister(operand.name);
  if (!id)
    reject("the result of '", statement.source.text, "' is not a register");
  if (!needsConversion(operand, *id, bits))
    return push(*id);
  Register narrow = builder.temporary(bits);
  push(narrow);
  Handler extend = extendsSign ? convert<int64_t, int32_t> : convert<uint64_t, uint32_t>;
  after.push_back(conversion(extend, *id, narrow));
}

void Decoder::result(int bits, size_t count) {
  for (const Operand &element : takeElements(count))
    addResult(element, bits);
}

void Decoder::source(int bits, size_t count) {
  for (const Operand &element : takeElements(count))
    push(valueOf(element, bits));
}

void Decoder::resultAndPredicate(int bits) {
  if (peekOperand().kind == Operand::Pair) {
    const Operand &pair = takeOperand();
    addResult(pair.elements[0], bits);
    addResult(pair.elements[1], 1);
  } else {
    result(bits);
    addResult({Operand::Value, false, "_", 0, {}}, 1);
  }
}

void Decoder::address(Space space) {
  const Operand &operand = takeOperand();
  if (operand.kind != Operand::Address)
    unknown();
  std::optional<Register> base =
      operand.name.empty() ? std::nullopt : builder.findRegister(operand.name);
  bool isNarrowSpace = space > Space::Global;
  if (!base)
    base = builder.literal(isNarrowSpace ? 32 : 64,
                           operand.name.empty() ? 0 : builder.addressOf(operand.name));
  int bits = builder.bitsOf(*base);
  if (bits != 64 && !(bits == 32 && isNarrowSpace))
    reject("'", operand.name, "' is too narrow for an address in '", statement.source.text, "'");
  push(*base);
  instruction.space = space;
  instruction.wideAddress = bits == 64;
  instruction.immediate = int64_t(operand.number);
}

uint64_t Decoder::number() {
  const Operand &operand = takeOperand();
  if (operand.kind != Operand::Value || !operand.name.empty())
    unknown();
  return operand.number;
}

void Decoder::label() { target = takeOperand().name; }

void Decoder::finish() {
  if (parts.size() > 1 || hasOperand() || (instruction.flow == Flow::Next && !instruction.execute))
    unknown();
  if (floatMode) {
    instruction.immediate = *floatMode;
    instruction.inner = std::exchange(instruction.execute, runInFloatMode);
  }
  builder.append(instruction, results, statement.source, target);
  for (const Instruction &extension : after)
    builder.append(extension, 1, statement.source);
}

void decode(const Statement &statement, KernelBuilder &builder) {
  Decoder decoder(statement, builder);
  for (auto family :
       {decodeAccess, decodeFloat, decodeInteger, decodeBitwise, decodeComparison, decodeConversion,
        decodeControl, decodeCollective, decodeMatrix, decodeAsyncCopy})
    if (family(decoder))
      break;
  decoder.finish();
}

} // namespace fake_cuda
