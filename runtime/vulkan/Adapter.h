#pragma once

#include "runtime/gpu/Gpu.h"
#include "runtime/vulkan/Instance.h"

namespace tinyc::runtime::vulkan {

/// What one physical device offers.
class Adapter {
public:
  Adapter(const Instance &vulkan, VkPhysicalDevice handle);

  /// Returns false, and says why in `problem`, if the device lacks something that `code` uses.
  bool describe(const abi::GpuProgram &code, tinyc_device &description) const;
  /// With one queue, and every feature that a kernel may use.
  tinyc_status createDevice(VkDevice &device) const;

  /// Kernels number their threads by subgroup, so they need every subgroup of a workgroup to be
  /// equally full. Vulkan guarantees that only on request, and for whole multiples of the size.
  VkPipelineShaderStageCreateFlags subgroupFlags(int64_t threads) const;

  /// The best of the `allowed` memory types, or -1.
  int findMemoryType(Gpu::Memory kind, uint32_t allowed) const;
  VkDeviceSize heapBytes(int memoryType) const {
    return memory.memoryHeaps[memory.memoryTypes[memoryType].heapIndex].size;
  }
  /// `allocated` is what we hold, which is all that is known if the driver keeps no budget.
  int64_t freeBytes(int64_t allocated) const;

  Gpu::Limits limits{};
  /// -1 if none computes.
  int queueFamily = -1;

private:
  /// Null if the device has the SPIR-V capability, or else the name of what it lacks.
  const char *lackFor(uint32_t capability) const;
  uint32_t deviceHeap() const;
  void readLimits();
  bool hasExtension(const char *name) const;

  const Instance *vulkan;
  VkPhysicalDevice handle;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  VkPhysicalDeviceFeatures features{};
  VkPhysicalDeviceVulkan12Features features12{};
  VkSubgroupFeatureFlags subgroupOperations = 0;
  uint32_t widestSubgroup = 0;
  bool keepsNans = false, hasBudget = false, fillsSubgroups = false;
};

} // namespace tinyc::runtime::vulkan
