#include "machine/Memory.h"

#include "Failure.h"
#include "Settings.h"

#include <cstdlib>
#include <cstring>

namespace fake_cuda {

Memory::~Memory() {
  for (auto &[address, region] : allocations)
    std::free(region.bytes);
}

uint64_t Memory::allocate(Side side, uint64_t size) {
  constexpr uint64_t alignment = 256, gap = uint64_t{1} << 36;
  if (size == 0)
    fail(Result::InvalidValue, "an allocation cannot be empty");
  if (side == Side::Device && size > freeBytes())
    fail(Result::OutOfMemory, size, " bytes are wanted and ", freeBytes(), " are free");
  void *bytes = nullptr;
  if (posix_memalign(&bytes, alignment, size) != 0)
    fail(Result::OutOfMemory, "the host cannot provide ", size, " bytes");
  std::memset(bytes, poison, size);

  auto address = reinterpret_cast<uint64_t>(bytes);
  if (side == Side::Device) {
    // No more aligned than the driver promises, and so close below a multiple of 2^32 that
    // address arithmetic in 32 bits goes wrong.
    address = nextAddress + gap - alignment;
    nextAddress += (size / gap + 2) * gap;
    usedBytes += size;
  }
  allocations[address] = {address, size, static_cast<std::byte *>(bytes)};
  return address;
}

void Memory::release(Side side, uint64_t address) {
  auto found = allocations.find(address);
  if (found == allocations.end() || (address >= firstDeviceAddress) != (side == Side::Device))
    fail(Result::InvalidValue, hex(address), " is not the start of an allocation of this kind");
  if (side == Side::Device)
    usedBytes -= found->second.size;
  std::free(found->second.bytes);
  allocations.erase(found);
}

Region Memory::near(uint64_t address) const {
  auto after = allocations.upper_bound(address);
  return after == allocations.begin() ? Region() : std::prev(after)->second;
}

std::byte *Memory::bytes(uint64_t address, uint64_t size) const {
  Region region = near(address);
  if (!region.holds(address, size))
    fail(Result::InvalidValue, "no allocation holds ", size, " bytes at ", hex(address));
  return region.at(address);
}

bool Memory::isPageLocked(const void *pointer) const {
  auto address = reinterpret_cast<uint64_t>(pointer);
  return address < firstDeviceAddress && near(address).holds(address, 1);
}

uint64_t Memory::freeBytes() const { return settings().memoryBytes - usedBytes; }

} // namespace fake_cuda
