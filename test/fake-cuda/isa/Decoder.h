// Turns one statement into instructions. The function for its opcode takes the modifiers and the
// operands that it understands; if any is left over, the instruction is unknown.

#pragma once

#include "machine/Addresses.h"
#include "ptx/KernelBuilder.h"

#include <span>
#include <utility>

namespace fake_cuda {

template <class T>
constexpr int bitsIn = std::is_same_v<T, bool> ? 1 : 8 * sizeof(T);

/// The handler that applies a function without state to every lane.
template <class Function, class R, class... Sources>
void applyToLanes(const Instruction &instruction, Warp &warp, Mask mask) {
  [&]<size_t... i>(std::index_sequence<i...>) {
    [&](Source<Sources>... sources) {
      warp.write<R>(instruction.operands[0], mask,
                    [=](int lane) { return Function{}(sources[lane]...); });
    }(warp.read<Sources>(instruction.operands[i + 1])...);
  }(std::index_sequence_for<Sources...>());
}

class Decoder {
public:
  Decoder(const Statement &statement, KernelBuilder &builder);

  std::string_view name() const { return parts[0]; }
  [[noreturn]] void unknown() const;

  bool take(std::string_view modifier);
  /// Takes one of the modifiers and returns it; or nothing, if none is there.
  std::string_view takeAny(std::initializer_list<std::string_view> modifiers);
  void require(std::initializer_list<std::string_view> modifiers);
  /// Takes the first type that is left.
  Type takeType();
  std::optional<Type> peekType() const;
  Space takeSpace();
  /// Takes .rn, .rz, .rm or .rp, and .ftz, and runs the handler so. Says if one of the four was
  /// there.
  bool takeFloatMode();

  /// Lets ld, st and cvt use a 64-bit register for a narrower value of the type.
  void allowWiderRegisters(bool signedResult);
  bool hasOperand() const { return nextOperand < statement.operands.size(); }
  const Operand &peekOperand(size_t ahead = 0) const;
  /// Each takes the next operand, a vector if the count is more than one.
  void result(int bits, size_t count = 1);
  void source(int bits, size_t count = 1);
  /// Takes "d" or "d|p".
  void resultAndPredicate(int bits);
  /// Takes the next operand as the instruction's address, for accessOf.
  void address(Space space);
  uint64_t number();
  void label();
  void addLiteral(int bits, uint64_t value) { push(builder.literal(bits, value)); }

  /// The whole instruction is `function` of its sources, whose types tell the operands' widths.
  template <class Function>
  void lanewise(Function) {
    bind<Function>(&Function::operator());
  }

  void finish();

  Instruction instruction;

private:
  template <class Function, class R, class... Sources>
  void bind(R (Function::*)(Sources...) const) {
    result(bitsIn<R>);
    (source(bitsIn<Sources>), ...);
    instruction.execute = applyToLanes<Function, R, Sources...>;
  }

  const Operand &takeOperand();
  std::span<const Operand> takeElements(size_t count);
  void addResult(const Operand &operand, int bits);
  Register valueOf(const Operand &operand, int bits);
  bool needsConversion(const Operand &operand, Register id, int bits) const;
  Instruction conversion(Handler handler, Register to, Register from) const;
  void push(Register id);

  const Statement &statement;
  KernelBuilder &builder;
  std::vector<std::string_view> parts; ///< of the opcode, without those that were taken
  size_t nextOperand = 0;
  int results = 0;
  bool allowsWider = false, extendsSign = false;
  std::optional<unsigned> floatMode;
  std::string_view target;
  std::vector<Instruction> after;
};

/// Calls visit(T()) with the C++ type for an integer type of 16 bits or more.
template <class Visit>
void withInteger(const Decoder &decoder, Type type, Visit visit) {
  bool isSigned = type.kind == Type::Signed;
  if (type.kind == Type::Float || type.bits < 16)
    decoder.unknown();
  if (type.bits == 16)
    isSigned ? visit(int16_t()) : visit(uint16_t());
  else if (type.bits == 32)
    isSigned ? visit(int32_t()) : visit(uint32_t());
  else
    isSigned ? visit(int64_t()) : visit(uint64_t());
}

/// The same, for an instruction to which the sign makes no difference.
template <class Visit>
void withUnsigned(const Decoder &decoder, Type type, Visit visit) {
  if (type.bits < 16)
    decoder.unknown();
  type.bits == 16 ? visit(uint16_t()) : type.bits == 32 ? visit(uint32_t()) : visit(uint64_t());
}

template <class Visit>
void withFloat(const Decoder &decoder, Type type, Visit visit) {
  if (type.kind != Type::Float || type.bits < 32)
    decoder.unknown();
  type.bits == 32 ? visit(float()) : visit(double());
}

// Each returns false, having taken nothing, if the opcode is none of its own.
bool decodeBitwise(Decoder &decoder);
bool decodeCollective(Decoder &decoder);
bool decodeComparison(Decoder &decoder);
bool decodeControl(Decoder &decoder);
bool decodeConversion(Decoder &decoder);
bool decodeFloat(Decoder &decoder);
bool decodeInteger(Decoder &decoder);
bool decodeMatrix(Decoder &decoder);
bool decodeAccess(Decoder &decoder);
bool decodeAsyncCopy(Decoder &decoder);

void decode(const Statement &statement, KernelBuilder &builder);

} // namespace fake_cuda
