// The state that instructions work on, and access to registers a whole warp at a time.

#pragma once

#include "machine/Kernel.h"
#include "machine/Memory.h"

#include <bit>
#include <cstring>
#include <type_traits>

/// Starts a loop whose lanes do not depend on each other, which becomes a few vector instructions.
#define FOR_LANES(lane, ...)                                                                       \
  FAKE_CUDA_PRAGMA(omp simd simdlen(32) __VA_ARGS__) for (int lane = 0; lane < warpSize; ++lane)
#define FAKE_CUDA_PRAGMA(...) _Pragma(#__VA_ARGS__)

namespace fake_cuda {

template <class T>
using Lanes = std::array<T, warpSize>;

constexpr bool has(Mask mask, int lane) { return (mask & (Mask{1} << lane)) != 0; }

template <class Visit>
void forEachLane(Mask mask, Visit visit) {
  for (; mask; mask &= mask - 1)
    visit(std::countr_zero(mask));
}

/// How a register holds a T: narrow integers are extended to 32 bits.
template <class T>
using Stored = std::conditional_t<sizeof(T) >= 4, T, int32_t>;

template <class T>
struct Source {
  explicit Source(const std::byte *bytes) : lanes(reinterpret_cast<const Stored<T> *>(bytes)) {}
  T operator[](int lane) const { return T(lanes[lane]); }
  const Stored<T> *lanes;
};

template <>
struct Source<bool> {
  explicit Source(const std::byte *bytes) : mask(*reinterpret_cast<const Mask *>(bytes)) {}
  bool operator[](int lane) const { return has(mask, lane); }
  Mask mask;
};

struct Statistics {
  uint64_t instructions = 0; ///< each counts once for its warp
  uint64_t sharedPhases = 0, bankConflicts = 0;
};

/// What the warps of the running block have in common.
struct Block {
  const Kernel &kernel;
  const Memory &memory;
  /// One for each of the kernel's variables. A local one describes the block's first thread.
  std::vector<Region> variables;
  Statistics statistics;
  bool countsConflicts = false;
};

/// A cp.async that no wait has completed yet.
struct AsyncCopy {
  Mask lanes;
  uint32_t size;
  Lanes<std::byte *> to, from;
  Lanes<uint32_t> sourceSize, group;
};

struct Warp {
  std::byte *registers = nullptr;
  Block *block = nullptr;
  uint32_t firstThread = 0;
  std::vector<AsyncCopy> copies;
  Lanes<uint32_t> committedGroups{};

  Mask &predicate(Slot slot) const { return *reinterpret_cast<Mask *>(registers + slot); }

  template <class T>
  Source<T> read(Slot slot) const {
    return Source<T>(registers + slot);
  }

  void writePredicate(Slot slot, Mask mask, Mask value) const {
    predicate(slot) = (predicate(slot) & ~mask) | (value & mask);
  }

  /// Calls valueOf(lane) for all lanes, and keeps the results of those in the mask.
  template <class T, class ValueOf>
  [[gnu::always_inline]] void write(Slot slot, Mask mask, ValueOf valueOf) const {
    if constexpr (std::is_same_v<T, bool>) {
      Mask value = 0;
      FOR_LANES(lane, reduction(| : value)) value |= valueOf(lane) ? Mask{1} << lane : 0;
      writePredicate(slot, mask, value);
    } else {
      auto *lanes = reinterpret_cast<Stored<T> *>(registers + slot);
      alignas(64) Stored<T> values[warpSize];
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): an s8 is a number
      FOR_LANES(lane) values[lane] = Stored<T>(T(valueOf(lane)));
      if (mask == allLanes) [[likely]] {
        FOR_LANES(lane) lanes[lane] = values[lane];
      } else {
        FOR_LANES(lane) lanes[lane] = has(mask, lane) ? values[lane] : lanes[lane];
      }
    }
  }
};

} // namespace fake_cuda
