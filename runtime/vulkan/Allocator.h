#pragma once

#include "runtime/vulkan/Adapter.h"

namespace tinyc::runtime::vulkan {

/// One device's blocks: each is a buffer with an address, on an allocation of its own.
class Allocator {
public:
  explicit Allocator(const Instance &vulkan) : vulkan(vulkan) {}

  void open(const Adapter &chosen, VkDevice opened) {
    adapter = &chosen;
    device = opened;
  }

  /// As those of `Gpu`.
  tinyc_status allocate(int64_t bytes, Gpu::Memory kind, Block &block);
  void deallocate(Block &block);
  int64_t freeBytes() const { return adapter->freeBytes(allocatedBytes); }

private:
  tinyc_status fill(Block &block, int64_t bytes, Gpu::Memory kind);

  const Instance &vulkan;
  const Adapter *adapter = nullptr;
  VkDevice device = nullptr;
  /// Of the device's own memory.
  int64_t allocatedBytes = 0;
};

inline VkBuffer bufferOf(const Block &block) { return static_cast<VkBuffer>(block.buffer); }

} // namespace tinyc::runtime::vulkan
