// ldmatrix and mma.sync. In their fragments a lane belongs to group lane / 4, which picks a row of
// A and C and a column of B, and has place lane % 4 in it, which picks along the other axis.

#include "isa/Decoder.h"

namespace fake_cuda {
namespace {

constexpr int rows = 8, rowBytes = 16;

template <int matrices, bool transposes>
void loadMatrices(const Instruction &instruction, Warp &warp, Mask) {
  Pointers from; // eight lanes name the rows of each matrix
  resolve(accessOf(instruction, matrices, rowBytes), warp, allLanes >> (warpSize - rows * matrices),
          from);
  for (int i = 0; i < matrices; ++i) {
    alignas(64) uint16_t matrix[rows][rows];
    for (int row = 0; row < rows; ++row)
      std::memcpy(matrix[row], from.lanes[i * rows + row], rowBytes);
    auto *fragment = reinterpret_cast<uint16_t *>(warp.registers + instruction.operands[i]);
#pragma GCC unroll 64
    for (int element = 0; element < rows * rows; ++element) {
      int group = element / rows, along = element % rows;
      fragment[element] = transposes ? matrix[along][group] : matrix[group][along];
    }
  }
}

template <int matrices>
void bindLoad(Decoder &decoder) {
  decoder.result(32, matrices);
  decoder.instruction.execute =
      decoder.take("trans") ? loadMatrices<matrices, true> : loadMatrices<matrices, false>;
}

void decodeLoad(Decoder &decoder) {
  decoder.require({"m8n8", "b16"});
  if (decoder.take("x4"))
    bindLoad<4>(decoder);
  else if (decoder.take("x2"))
    bindLoad<2>(decoder);
  else if (decoder.take("x1"))
    bindLoad<1>(decoder);
  else
    decoder.unknown();
  Space space = decoder.takeSpace();
  if (space != Space::Shared && space != Space::Generic)
    decoder.unknown();
  decoder.address(space);
}

using Words [[gnu::vector_size(4 * warpSize), gnu::aligned(64)]] = uint32_t;
using Floats [[gnu::vector_size(4 * warpSize), gnu::aligned(64)]] = float;

/// Adds the products for one place k. A lane's sums are for the rows group and group + 8, which
/// `upper` and `lower` hold, and for the columns 2 * place and 2 * place + 1.
template <int k, int... lane>
[[gnu::always_inline]] inline void addProducts(Floats (&sums)[4], const Floats &upper,
                                               const Floats &lower, const Floats &b,
                                               std::integer_sequence<int, lane...>) {
  Floats top = __builtin_shufflevector(upper, upper, (lane / 4 * 4 + k)...);
  Floats bottom = __builtin_shufflevector(lower, lower, (lane / 4 * 4 + k)...);
  Floats even = __builtin_shufflevector(b, b, (lane % 4 * 8 + k)...);
  Floats odd = __builtin_shufflevector(b, b, (lane % 4 * 8 + 4 + k)...);
  sums[0] += top * even;
  sums[1] += top * odd;
  sums[2] += bottom * even;
  sums[3] += bottom * odd;
}

/// Each of the `steps` takes two registers of A and one of B.
template <bool isBf16, int steps>
void multiply(const Instruction &instruction, Warp &warp, Mask) {
  constexpr int firstA = 4, firstB = firstA + 2 * steps, firstC = firstB + steps;
  auto words = [&](int operand) -> Words & {
    return *reinterpret_cast<Words *>(warp.registers + instruction.operands[operand]);
  };
  Floats sums[4];
  for (int i = 0; i < 4; ++i)
    sums[i] = (Floats)words(firstC + i);
  // The bits that tf32 lacks are ignored, not rounded. A register holds two bf16.
  constexpr uint32_t kept = isBf16 ? 0xffff0000 : 0xffffe000;
  for (int step = 0; step < steps; ++step) {
    for (int shift = isBf16 ? 16 : 0; shift >= 0; shift -= 16) {
      auto upper = (Floats)(words(firstA + 2 * step) << shift & kept);
      auto lower = (Floats)(words(firstA + 2 * step + 1) << shift & kept);
      auto b = (Floats)(words(firstB + step) << shift & kept);
      constexpr auto lanes = std::make_integer_sequence<int, warpSize>();
      addProducts<0>(sums, upper, lower, b, lanes);
      addProducts<1>(sums, upper, lower, b, lanes);
      addProducts<2>(sums, upper, lower, b, lanes);
      addProducts<3>(sums, upper, lower, b, lanes);
    }
  }
  for (int i = 0; i < 4; ++i)
    words(i) = (Words)sums[i];
}

template <bool isBf16, int steps>
void bindMultiply(Decoder &decoder) {
  decoder.result(32, 4);
  decoder.source(32, 2 * steps);
  decoder.source(32, steps);
  decoder.source(32, 4);
  decoder.instruction.execute = multiply<isBf16, steps>;
}

void decodeMultiply(Decoder &decoder) {
  bool isBf16 = decoder.take("bf16");
  decoder.require({"row", "col", "f32", "f32"});
  isBf16 ? decoder.require({"bf16"}) : decoder.require({"tf32", "tf32"});
  if (decoder.take("m16n8k8"))
    isBf16 ? bindMultiply<true, 1>(decoder) : bindMultiply<false, 2>(decoder);
  else if (isBf16 && decoder.take("m16n8k16"))
    bindMultiply<true, 2>(decoder);
  else if (!isBf16 && decoder.take("m16n8k4"))
    bindMultiply<false, 1>(decoder);
  else
    decoder.unknown();
}

} // namespace

bool decodeMatrix(Decoder &decoder) {
  if (decoder.name() == "ldmatrix")
    decodeLoad(decoder);
  else if (decoder.name() == "mma")
    decodeMultiply(decoder);
  else
    return false;
  decoder.require({"sync", "aligned"});
  decoder.instruction.flow = Flow::WholeWarp;
  return true;
}

} // namespace fake_cuda
