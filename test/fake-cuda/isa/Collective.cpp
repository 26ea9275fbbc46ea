// Shuffles and votes. The scheduler has gathered the members before these run.

#include "isa/Decoder.h"

namespace fake_cuda {
namespace {

enum class Shuffle { Up, Down, Butterfly, Index };

template <Shuffle mode>
void shuffle(const Instruction &instruction, Warp &warp, Mask mask) {
  const auto &slots = instruction.operands;
  auto values = warp.read<uint32_t>(slots[2]), members = warp.read<Mask>(slots[5]);
  auto distances = warp.read<int32_t>(slots[3]), limits = warp.read<int32_t>(slots[4]);
  Lanes<uint32_t> moved;
  Mask inRange = 0;
  FOR_LANES(lane, reduction(| : inRange)) {
    int b = distances[lane] & 31, segment = limits[lane] >> 8 & 31;
    int first = lane & segment, limit = first | (limits[lane] & 31 & ~segment);
    int from = mode == Shuffle::Up          ? lane - b
               : mode == Shuffle::Down      ? lane + b
               : mode == Shuffle::Butterfly ? lane ^ b
                                            : first | (b & ~segment);
    bool isValid = mode == Shuffle::Up ? from >= limit : from <= limit;
    from = isValid ? from : lane;
    inRange |= isValid ? Mask{1} << lane : 0;
    uint32_t value = values[from];
    moved[lane] = has(mask & members[lane], from) ? value : ~0U; // undefined, so poison
  }
  warp.write<uint32_t>(slots[0], mask, [&](int lane) { return moved[lane]; });
  warp.writePredicate(slots[1], mask, inRange);
}

void decodeShuffle(Decoder &decoder) {
  decoder.require({"sync", "b32"});
  Handler &execute = decoder.instruction.execute;
  if (decoder.take("up"))
    execute = shuffle<Shuffle::Up>;
  else if (decoder.take("down"))
    execute = shuffle<Shuffle::Down>;
  else if (decoder.take("bfly"))
    execute = shuffle<Shuffle::Butterfly>;
  else if (decoder.take("idx"))
    execute = shuffle<Shuffle::Index>;
  else
    decoder.unknown();
  decoder.resultAndPredicate(32);
  for (int i = 0; i < 4; ++i)
    decoder.source(32);
}

/// `Tally` takes those of a lane's members that voted yes, and all of them.
template <class Tally>
void bindVote(Decoder &decoder, Tally) {
  using R = std::invoke_result_t<Tally, Mask, Mask>;
  decoder.require({"sync", std::is_same_v<R, bool> ? "pred" : "b32"});
  decoder.result(bitsIn<R>);
  decoder.source(1);
  decoder.source(32);
  decoder.instruction.execute = [](const Instruction &instruction, Warp &warp, Mask mask) {
    Mask yes = warp.predicate(instruction.operands[1]) & mask;
    auto members = warp.read<Mask>(instruction.operands[2]);
    warp.write<R>(instruction.operands[0], mask,
                  [&](int lane) { return Tally()(yes & members[lane], mask & members[lane]); });
  };
}

void decodeVote(Decoder &decoder) {
  if (decoder.take("ballot"))
    bindVote(decoder, [](Mask yes, Mask) { return yes; });
  else if (decoder.take("any"))
    bindVote(decoder, [](Mask yes, Mask) { return yes != 0; });
  else if (decoder.take("all"))
    bindVote(decoder, [](Mask yes, Mask all) { return yes == all; });
  else
    decoder.unknown();
}

} // namespace

bool decodeCollective(Decoder &decoder) {
  if (decoder.name() == "shfl")
    decodeShuffle(decoder);
  else if (decoder.name() == "vote")
    decodeVote(decoder);
  else
    return false;
  decoder.instruction.flow = Flow::Members;
  return true;
}

} // namespace fake_cuda
