#include "machine/Scheduler.h"

#include "Failure.h"

#include <algorithm>

namespace fake_cuda {

void Scheduler::start(Mask lanes) {
  alive = lanes;
  paths.assign({{0, lanes}});
  warp.copies.clear();
  warp.committedGroups = {};
}

bool Scheduler::runToBarrier() {
  while (!paths.empty()) {
    auto first = std::ranges::find(paths, false, &Path::waits);
    if (first == paths.end()) {
      stoppedAt = paths.front().next;
      fail(Result::IllegalInstruction, "lanes ", hex(paths.front().lanes),
           " wait here for lanes that wait elsewhere");
    }
    Path path = *first;
    auto ahead = paths.erase(first);
    if (runPath(path, ahead == paths.end() ? UINT32_MAX : ahead->next))
      return true;
  }
  return false;
}

void Scheduler::park(Path path) {
  if (!path.lanes)
    return;
  auto place = std::ranges::lower_bound(paths, path.next, {}, &Path::next);
  if (place != paths.end() && place->next == path.next)
    *place = {path.next, place->lanes | path.lanes};
  else
    paths.insert(place, path);
}

Mask Scheduler::membersOf(const Instruction &instruction, Mask lanes) const {
  if (instruction.flow == Flow::Barrier)
    return alive;
  if (instruction.flow == Flow::WholeWarp) {
    if (alive != allLanes)
      fail(Result::IllegalInstruction, "all 32 lanes must take part, but only ", hex(alive),
           " are left");
    return allLanes;
  }
  auto named = warp.read<Mask>(instruction.operands[instruction.operandCount - 1]);
  Mask members = 0, outsiders = 0;
  FOR_LANES(lane, reduction(| : members, outsiders)) {
    members |= has(lanes, lane) ? named[lane] : 0;
    outsiders |= ~named[lane] & (Mask{1} << lane);
  }
  if (outsiders & lanes)
    fail(Result::IllegalInstruction, "lanes ", hex(outsiders & lanes),
         " are not in their own member mask");
  return members & alive;
}

bool Scheduler::runPath(Path path, uint32_t limit) {
  const Instruction *code = warp.block->kernel.code.data();
  uint64_t &executed = warp.block->statistics.instructions;
  const Mask lanes = path.lanes;
  uint32_t next = path.next;
  while (next < limit) {
    const Instruction &instruction = code[next];
    Mask mask = lanes & (warp.predicate(instruction.guard) ^ instruction.invertGuard);
    stoppedAt = next++;
    ++executed;
    if (!mask)
      continue;
    if (instruction.flow == Flow::Next) [[likely]] {
      instruction.execute(instruction, warp, mask);
    } else if (instruction.flow == Flow::Branch) {
      auto target = uint32_t(instruction.immediate);
      if (mask != lanes || !paths.empty()) {
        park({target, mask});
        park({next, lanes & ~mask});
        return false;
      }
      next = target;
    } else if (instruction.flow == Flow::Exit) {
      alive &= ~mask;
      for (Path &other : paths) // nobody waits for a lane that has exited
        other.waits = false;
      park({next, lanes & ~mask});
      return false;
    } else if (Mask missing = membersOf(instruction, mask) & ~mask) {
      if (missing & lanes)
        fail(Result::IllegalInstruction, "lanes ", hex(missing & lanes),
             " must take part, but their guard is false");
      park({stoppedAt, lanes, true});
      return false;
    } else if (instruction.flow == Flow::Barrier) {
      park({next, lanes});
      return true;
    } else {
      instruction.execute(instruction, warp, mask);
    }
  }
  park({next, lanes});
  return false;
}

} // namespace fake_cuda
