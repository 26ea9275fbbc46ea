#include "runtime/gpu/Staging.h"

#include <algorithm>

namespace tinyc::runtime {

tinyc_status Staging::reserve(int64_t bytes, int64_t &offset) {
  if (used + bytes > capacity) {
    TINYC_TRY(gpu.drain());
    used = 0;
  }
  offset = std::exchange(used, used + alignUp(bytes));
  return TINYC_OK;
}

tinyc_status Staging::upload(const void *from, Place to, int64_t bytes) {
  for (int64_t done = 0, offset = 0; done < bytes; done += capacity) {
    const int64_t piece = std::min(capacity, bytes - done);
    TINYC_TRY(reserve(piece, offset));
    memcpy(memory.host() + offset, static_cast<const char *>(from) + done, piece);
    TINYC_TRY(gpu.copy(memory.at(offset), to + done, piece, Gpu::Order::InTurn));
  }
  return TINYC_OK;
}

tinyc_status Staging::download(Place from, void *to, int64_t bytes) {
  for (int64_t done = 0, offset = 0; done < bytes; done += capacity) {
    const int64_t piece = std::min(capacity, bytes - done);
    TINYC_TRY(reserve(piece, offset));
    TINYC_TRY(gpu.copy(from + done, memory.at(offset), piece, Gpu::Order::InTurn));
    TINYC_TRY(gpu.drain());
    memcpy(static_cast<char *>(to) + done, memory.host() + offset, piece);
    used = 0;
  }
  return TINYC_OK;
}

} // namespace tinyc::runtime
