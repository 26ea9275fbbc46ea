// Steps one warp through its kernel. Lanes that branch apart form paths of their own; the path that
// is furthest behind runs first, and paths that meet become one again.

#pragma once

#include "machine/Warp.h"

namespace fake_cuda {

class Scheduler {
public:
  void start(Mask lanes);
  /// Returns false if the warp has exited instead. The next call goes on behind the barrier.
  bool runToBarrier();
  /// The instruction at which the warp stopped or failed.
  uint32_t position() const { return stoppedAt; }

  Warp warp;

private:
  struct Path {
    uint32_t next;
    Mask lanes;
    bool waits = false; ///< for more lanes to reach its instruction
  };

  /// Runs until the path ends, splits, has to wait, or gets as far as `limit`.
  /// Returns true if it has passed a barrier.
  bool runPath(Path path, uint32_t limit);
  Mask membersOf(const Instruction &instruction, Mask lanes) const;
  void park(Path path);

  std::vector<Path> paths; ///< sorted by their next instruction
  Mask alive = 0;
  uint32_t stoppedAt = 0;
};

} // namespace fake_cuda
