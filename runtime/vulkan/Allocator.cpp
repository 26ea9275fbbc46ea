#include "runtime/vulkan/Allocator.h"

namespace tinyc::runtime::vulkan {

tinyc_status Allocator::fill(Block &block, int64_t bytes, Gpu::Memory kind) {
  Error &error = vulkan.error;
  if (const int64_t limit = adapter->limits.allocationBytes; bytes > limit)
    return error.fail(TINYC_ERROR_RESOURCES, "the limit is %jd MiB", limit >> 20);
  const VkBufferCreateInfo bufferRequest{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = static_cast<VkDeviceSize>(bytes),
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  VkBuffer buffer = nullptr;
  TINYC_TRY(TINYC_VULKAN_CREATE(buffer, vkCreateBuffer, device, &bufferRequest));
  block.buffer = buffer;

  VkMemoryRequirements needs;
  vulkan.vkGetBufferMemoryRequirements(device, buffer, &needs);
  const int type = adapter->findMemoryType(kind, needs.memoryTypeBits);
  if (type < 0)
    return error.fail(TINYC_ERROR_UNSUPPORTED, "no type of memory suits a storage buffer");
  // Vulkan does not allow even the attempt.
  if (const VkDeviceSize heap = adapter->heapBytes(type); needs.size > heap)
    return error.fail(TINYC_ERROR_RESOURCES, "its heap has %ju MiB", heap >> 20);
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo memoryRequest{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                           .pNext = &flags,
                                           .allocationSize = needs.size,
                                           .memoryTypeIndex = static_cast<uint32_t>(type)};
  VkDeviceMemory memory = nullptr;
  TINYC_TRY(TINYC_VULKAN_CREATE(memory, vkAllocateMemory, device, &memoryRequest));
  block.memory = memory;
  TINYC_TRY(TINYC_VULKAN(vkBindBufferMemory, device, buffer, memory, 0));

  void *mapped = nullptr;
  if (kind == Gpu::Memory::Host)
    TINYC_TRY(TINYC_VULKAN(vkMapMemory, device, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
  const VkBufferDeviceAddressInfo query{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                        .buffer = buffer};
  block.address = vulkan.vkGetBufferDeviceAddress(device, &query);
  block.host = static_cast<char *>(mapped);
  block.bytes = bytes;
  allocatedBytes += mapped ? 0 : bytes;
  // Vulkan promises less, though allocations start on a page as a rule.
  if (block.address % abi::alignment != 0)
    return error.fail(TINYC_ERROR_UNSUPPORTED, "the driver does not align it to %jd bytes",
                      abi::alignment);
  return TINYC_OK;
}

tinyc_status Allocator::allocate(int64_t bytes, Gpu::Memory kind, Block &block) {
  const tinyc_status status = fill(block, bytes, kind);
  if (status == TINYC_OK)
    return status;
  deallocate(block);
  return vulkan.error.fail(status, "cannot allocate %jd MiB: %s", mebibytes(bytes),
                           vulkan.error.message());
}

void Allocator::deallocate(Block &block) {
  if (block.buffer) {
    vulkan.vkDestroyBuffer(device, bufferOf(block), nullptr);
    vulkan.vkFreeMemory(device, static_cast<VkDeviceMemory>(block.memory), nullptr);
    allocatedBytes -= block.host ? 0 : block.bytes;
  }
  block = {};
}

} // namespace tinyc::runtime::vulkan
