// Loads, stores and atomic updates.

#include "isa/Decoder.h"

#include <algorithm>

namespace fake_cuda {
namespace {

template <class T, int count>
void load(const Instruction &instruction, Warp &warp, Mask mask) {
  Pointers from;
  resolve(accessOf(instruction, count, sizeof(T[count])), warp, mask, from);
  const auto *values = reinterpret_cast<const T *>(from.lanes[0]);
  if (from.pattern == Pointers::Pattern::Same) {
    for (int i = 0; i < count; ++i)
      warp.write<T>(instruction.operands[i], mask, [value = values[i]](int) { return value; });
    return;
  }
  alignas(64) T gathered[warpSize][count];
  if (from.pattern == Pointers::Pattern::Scattered) {
#pragma GCC unroll 32
    for (int lane = 0; lane < warpSize; ++lane)
      std::memcpy(gathered[lane], from.lanes[lane], sizeof gathered[lane]);
    values = gathered[0];
  }
  alignas(64) T columns[count][warpSize];
  FOR_LANES(lane) {
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i)
      columns[i][lane] = values[lane * count + i];
  }
  for (int i = 0; i < count; ++i)
    warp.write<T>(instruction.operands[i], mask, [&](int lane) { return columns[i][lane]; });
}

template <class T, int count>
void store(const Instruction &instruction, Warp &warp, Mask mask) {
  Pointers to;
  resolve(accessOf(instruction, 0, sizeof(T[count])), warp, mask, to);
  alignas(64) T rows[warpSize][count];
  FOR_LANES(lane) {
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i)
      rows[lane][i] = warp.read<T>(instruction.operands[i + 1])[lane];
  }
  if (to.pattern == Pointers::Pattern::Consecutive)
    std::memcpy(to.lanes[0], rows, sizeof rows);
  else
    forEachLane(mask, [&](int lane) { std::memcpy(to.lanes[lane], rows[lane], sizeof rows[0]); });
}

/// One thread at a time runs, and there are no caches.
void takeHints(Decoder &decoder) {
  decoder.takeAny({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel"});
  decoder.takeAny({"cta", "gpu", "sys"});
  decoder.takeAny({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
}

template <class T, int count>
void decodeTransfer(Decoder &decoder, Space space) {
  if constexpr (sizeof(T[count]) > 16) {
    decoder.unknown();
  } else if (decoder.name() == "ld") {
    decoder.take("nc");
    decoder.result(bitsIn<T>, count);
    decoder.address(space);
    decoder.instruction.execute = load<T, count>;
  } else if (space != Space::Param) {
    decoder.address(space);
    decoder.source(bitsIn<T>, count);
    decoder.instruction.execute = store<std::make_unsigned_t<T>, count>;
  }
}

void decodeTransfer(Decoder &decoder) {
  takeHints(decoder);
  Space space = decoder.takeSpace();
  Type type = decoder.takeType();
  bool isSigned = type.kind == Type::Signed;
  decoder.allowWiderRegisters(isSigned);
  auto withCount = [&]<class T>(T) {
    if (decoder.take("v4"))
      decodeTransfer<T, 4>(decoder, space);
    else if (decoder.take("v2"))
      decodeTransfer<T, 2>(decoder, space);
    else
      decodeTransfer<T, 1>(decoder, space);
  };
  if (type.bits == 8)
    isSigned ? withCount(int8_t()) : withCount(uint8_t());
  else if (type.bits == 16 && isSigned)
    withCount(int16_t());
  else
    withUnsigned(decoder, type, withCount);
}

/// The operands are the old value (for atom), the address, and what `Update` takes after the value.
template <class T, class Update, bool returnsOld, int... argument>
void update(const Instruction &instruction, Warp &warp, Mask mask) {
  Pointers at;
  resolve(accessOf(instruction, returnsOld, sizeof(T)), warp, mask, at);
  Lanes<T> old{};
  forEachLane(mask, [&](int lane) {
    T &value = *reinterpret_cast<T *>(at.lanes[lane]);
    old[lane] = value;
    value = Update()(value, warp.read<T>(instruction.operands[returnsOld + argument])[lane]...);
  });
  if (returnsOld)
    warp.write<T>(instruction.operands[0], mask, [&](int lane) { return old[lane]; });
}

template <class T, class Update>
void bindUpdate(Decoder &decoder, Update) {
  bool returnsOld = decoder.name() == "atom";
  if (returnsOld)
    decoder.result(bitsIn<T>);
  decoder.address(decoder.takeSpace());
  decoder.source(bitsIn<T>);
  Handler &execute = decoder.instruction.execute;
  if constexpr (std::is_invocable_v<Update, T, T>) {
    execute = returnsOld ? update<T, Update, true, 1> : update<T, Update, false, 1>;
  } else if (returnsOld) {
    decoder.source(bitsIn<T>);
    execute = update<T, Update, true, 1, 2>;
  }
}

template <class T>
void decodeUpdate(Decoder &decoder) {
  if (decoder.take("add"))
    return bindUpdate<T>(decoder, [](T old, T b) { return old + b; });
  if constexpr (std::is_integral_v<T> && sizeof(T) >= 4) {
    if (decoder.take("min"))
      bindUpdate<T>(decoder, [](T old, T b) { return std::min(old, b); });
    else if (decoder.take("max"))
      bindUpdate<T>(decoder, [](T old, T b) { return std::max(old, b); });
  }
  if constexpr (std::is_unsigned_v<T> && sizeof(T) >= 4) {
    if (decoder.take("and"))
      bindUpdate<T>(decoder, [](T old, T b) { return old & b; });
    else if (decoder.take("or"))
      bindUpdate<T>(decoder, [](T old, T b) { return old | b; });
    else if (decoder.take("xor"))
      bindUpdate<T>(decoder, [](T old, T b) { return old ^ b; });
    else if (decoder.take("exch"))
      bindUpdate<T>(decoder, [](T, T b) { return b; });
    else if (decoder.take("cas"))
      bindUpdate<T>(decoder, [](T old, T expected, T c) { return old == expected ? c : old; });
  }
}

void decodeAtomic(Decoder &decoder) {
  takeHints(decoder);
  Type type = decoder.takeType();
  auto visit = [&]<class T>(T) { decodeUpdate<T>(decoder); };
  type.kind == Type::Float ? withFloat(decoder, type, visit) : withInteger(decoder, type, visit);
}

} // namespace

bool decodeAccess(Decoder &decoder) {
  std::string_view name = decoder.name();
  if (name == "ld" || name == "st")
    decodeTransfer(decoder);
  else if (name == "atom" || name == "red")
    decodeAtomic(decoder);
  else
    return false;
  return true;
}

} // namespace fake_cuda
