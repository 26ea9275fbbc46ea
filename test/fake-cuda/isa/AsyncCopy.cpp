// cp.async. A copy poisons its destination when it is issued and delivers only when its own thread
// waits for it, so both an early read and a buffer that is refilled too soon give NaNs.

#include "Failure.h"
#include "isa/Decoder.h"

namespace fake_cuda {
namespace {

enum CopyOperand { To, From, ToOffset, ToIsWide, SourceSize };

template <uint32_t size>
void issue(const Instruction &instruction, Warp &warp, Mask mask) {
  const auto &slots = instruction.operands;
  Access from = {Space::Global, slots[From], true, instruction.immediate, size};
  Access to = {Space::Shared, slots[To], warp.read<bool>(slots[ToIsWide])[0],
               warp.read<int64_t>(slots[ToOffset])[0], size};
  AsyncCopy &copy = warp.copies.emplace_back();
  copy.lanes = mask;
  copy.size = size;
  copy.group = warp.committedGroups;

  auto sourceSize = warp.read<uint32_t>(slots[SourceSize]);
  Mask whole = 0, empty = 0;
  FOR_LANES(lane, reduction(| : whole, empty)) {
    copy.sourceSize[lane] = sourceSize[lane];
    whole |= sourceSize[lane] == size ? Mask{1} << lane : 0;
    empty |= sourceSize[lane] == 0 ? Mask{1} << lane : 0;
  }
  Pointers pointers;
  if (mask & whole) {
    resolve(from, warp, mask & whole, pointers);
    copy.from = pointers.lanes;
  }
  forEachLane(mask & ~whole & ~empty, [&](int lane) {
    if (sourceSize[lane] > size)
      fail(Result::IllegalInstruction, "lane ", lane, " reads more bytes than it copies");
    copy.from[lane] = resolveLane(from, warp, lane, sourceSize[lane]);
  });
  resolve(to, warp, mask, pointers);
  copy.to = pointers.lanes;
  for (std::byte *destination : copy.to)
    std::memset(destination, poison, size);
}

template <uint32_t size>
void deliver(const AsyncCopy &copy, Mask lanes) {
  forEachLane(lanes, [&](int lane) {
    uint32_t read = copy.sourceSize[lane];
    if (read == size) {
      std::memcpy(copy.to[lane], copy.from[lane], size);
      return;
    }
    std::memset(copy.to[lane], 0, size);
    if (read)
      std::memcpy(copy.to[lane], copy.from[lane], read);
  });
}

void commit(const Instruction &, Warp &warp, Mask mask) {
  FOR_LANES(lane) warp.committedGroups[lane] += has(mask, lane);
}

/// Completes all groups but the newest few.
void wait(const Instruction &instruction, Warp &warp, Mask mask) {
  auto spared = uint32_t(instruction.immediate);
  for (AsyncCopy &copy : warp.copies) {
    Mask due = 0;
    FOR_LANES(lane, reduction(| : due))
    due |= warp.committedGroups[lane] - copy.group[lane] > spared ? Mask{1} << lane : 0;
    due &= mask & copy.lanes;
    (copy.size == 16 ? deliver<16> : copy.size == 8 ? deliver<8> : deliver<4>)(copy, due);
    copy.lanes &= ~due;
  }
  std::erase_if(warp.copies, [](const AsyncCopy &copy) { return !copy.lanes; });
}

void decodeCopy(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  std::string_view cache = decoder.takeAny({"ca", "cg"});
  decoder.takeAny({"L2::64B", "L2::128B", "L2::256B"});
  if (cache.empty() || decoder.takeSpace() != Space::Shared || decoder.takeSpace() != Space::Global)
    decoder.unknown();
  // An instruction has room for one address, so the destination's details travel as literals.
  decoder.address(Space::Shared);
  Instruction destination = instruction;
  decoder.address(Space::Global);
  decoder.addLiteral(64, destination.immediate);
  decoder.addLiteral(1, destination.wideAddress);
  uint64_t size = decoder.number();
  decoder.hasOperand() ? decoder.source(32) : decoder.addLiteral(32, size);
  if (size == 16)
    instruction.execute = issue<16>;
  else if (cache == "ca" && (size == 8 || size == 4))
    instruction.execute = size == 8 ? issue<8> : issue<4>;
}

} // namespace

bool decodeAsyncCopy(Decoder &decoder) {
  if (decoder.name() != "cp" || !decoder.take("async"))
    return false;
  Instruction &instruction = decoder.instruction;
  if (decoder.take("commit_group")) {
    instruction.execute = commit;
  } else if (decoder.take("wait_group")) {
    instruction.immediate = int64_t(decoder.number());
    instruction.execute = wait;
  } else if (decoder.take("wait_all")) {
    instruction.execute = [](const Instruction &self, Warp &warp, Mask mask) {
      commit(self, warp, mask);
      wait(self, warp, mask);
    };
  } else {
    decodeCopy(decoder);
  }
  return true;
}

} // namespace fake_cuda
