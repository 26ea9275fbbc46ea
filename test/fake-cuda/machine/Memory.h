// The memory that kernels reach through global addresses.

#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace fake_cuda {

/// Fills whatever nothing has written yet: a NaN as a float, and -1 as an integer.
constexpr int poison = 0xff;

/// Addresses from `address` on, and the bytes behind them.
struct Region {
  uint64_t address = 0, size = 0;
  std::byte *bytes = nullptr;

  bool holds(uint64_t first, uint64_t count) const {
    return count <= size && first - address <= size - count;
  }
  std::byte *at(uint64_t where) const { return bytes + (where - address); }
};

/// Device addresses mean nothing to the host and are never used twice, so that a stray or stale
/// pointer faults. Page-locked host memory has the same address on both sides.
class Memory {
public:
  enum class Side { Device, Host };

  Memory() = default;
  Memory(const Memory &) = delete;
  Memory &operator=(const Memory &) = delete;
  ~Memory();

  uint64_t allocate(Side side, uint64_t size);
  void release(Side side, uint64_t address);

  /// The last allocation that starts at or before the address, or an empty region.
  Region near(uint64_t address) const;
  /// Fails unless one allocation holds the whole range.
  std::byte *bytes(uint64_t address, uint64_t size) const;
  bool isPageLocked(const void *pointer) const;
  uint64_t freeBytes() const;
  size_t allocationCount() const { return allocations.size(); }

private:
  static constexpr uint64_t firstDeviceAddress = uint64_t{1} << 48;

  std::map<uint64_t, Region> allocations;
  uint64_t nextAddress = firstDeviceAddress, usedBytes = 0;
};

} // namespace fake_cuda
