#pragma once

#include "runtime/gpu/Blocks.h"

namespace tinyc::runtime {

/// Moves bytes between ordinary memory and the device's, through memory that both can reach.
class Staging {
public:
  explicit Staging(Gpu &gpu) : gpu(gpu), memory(gpu) {}

  tinyc_status open() { return memory.allocate(capacity, Gpu::Memory::Host); }

  /// Is done with `from` on return, but waits for the device only when it runs out of room.
  tinyc_status upload(const void *from, Place to, int64_t bytes);
  tinyc_status download(Place from, void *to, int64_t bytes);

private:
  static constexpr int64_t capacity = 8 << 20;

  /// Finds room that no queued copy uses.
  tinyc_status reserve(int64_t bytes, int64_t &offset);

  Gpu &gpu;
  OwnedBlock memory;
  int64_t used = 0;
};

} // namespace tinyc::runtime
