#include "Liberties.h"

#include <bit>

namespace {

// SPIR-V's numbers.
enum Opcode : uint8_t {
  ExtInst = 12,
  TypeFloat = 22,
  Constant = 43,
  FAdd = 129,
  FMul = 133,
  FDiv = 136,
  VectorTimesScalar = 142
};
enum Extended : uint8_t { Sqrt = 31, Fma = 50 };
constexpr size_t headerWords = 5, boundWord = 3;

} // namespace

std::vector<uint32_t> takeLiberties(std::span<const uint32_t> code) {
  std::vector<uint32_t> result(code.begin(), code.begin() + headerWords);
  auto emit = [&](uint32_t opcode, std::initializer_list<uint32_t> operands) {
    result.push_back(static_cast<uint32_t>(operands.size() + 1) << 16 | opcode);
    result.insert(result.end(), operands);
  };
  uint32_t scalar = 0, belowOne = 0;
  for (code = code.subspan(headerWords); !code.empty(); code = code.subspan(code[0] >> 16)) {
    const std::span<const uint32_t> words = code.first(code[0] >> 16);
    const uint32_t opcode = words[0] & 0xffff;
    if (opcode == ExtInst && words[4] == Fma) {
      const uint32_t product = result[boundWord]++;
      emit(FMul, {words[1], product, words[5], words[6]});
      emit(FAdd, {words[1], words[2], product, words[7]});
      continue;
    }
    result.insert(result.end(), words.begin(), words.end());
    if (opcode == TypeFloat) {
      scalar = words[1];
      belowOne = result[boundWord]++;
      emit(Constant, {scalar, belowOne, std::bit_cast<uint32_t>(1 - 0x1p-23F)});
    } else if (opcode == FDiv || (opcode == ExtInst && words[4] == Sqrt)) {
      const uint32_t exact = result[result.size() - words.size() + 2] = result[boundWord]++;
      emit(words[1] == scalar ? FMul : VectorTimesScalar, {words[1], words[2], exact, belowOne});
    }
  }
  return result;
}
