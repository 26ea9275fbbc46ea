#pragma once

#include "runtime/support/Error.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#define TINYC_VULKAN_FUNCTIONS(X)                                                                  \
  X(vkDestroyInstance)                                                                             \
  X(vkEnumeratePhysicalDevices)                                                                    \
  X(vkEnumerateDeviceExtensionProperties)                                                          \
  X(vkGetPhysicalDeviceProperties)                                                                 \
  X(vkGetPhysicalDeviceProperties2)                                                                \
  X(vkGetPhysicalDeviceFeatures2)                                                                  \
  X(vkGetPhysicalDeviceMemoryProperties)                                                           \
  X(vkGetPhysicalDeviceMemoryProperties2)                                                          \
  X(vkGetPhysicalDeviceQueueFamilyProperties)                                                      \
  X(vkCreateDevice)                                                                                \
  X(vkDestroyDevice)                                                                               \
  X(vkDeviceWaitIdle)                                                                              \
  X(vkGetDeviceQueue)                                                                              \
  X(vkQueueSubmit)                                                                                 \
  X(vkCreateFence)                                                                                 \
  X(vkDestroyFence)                                                                                \
  X(vkResetFences)                                                                                 \
  X(vkWaitForFences)                                                                               \
  X(vkCreateBuffer)                                                                                \
  X(vkDestroyBuffer)                                                                               \
  X(vkGetBufferMemoryRequirements)                                                                 \
  X(vkGetBufferDeviceAddress)                                                                      \
  X(vkAllocateMemory)                                                                              \
  X(vkFreeMemory)                                                                                  \
  X(vkBindBufferMemory)                                                                            \
  X(vkMapMemory)                                                                                   \
  X(vkCreateShaderModule)                                                                          \
  X(vkDestroyShaderModule)                                                                         \
  X(vkCreatePipelineLayout)                                                                        \
  X(vkDestroyPipelineLayout)                                                                       \
  X(vkCreateComputePipelines)                                                                      \
  X(vkDestroyPipeline)                                                                             \
  X(vkCreateCommandPool)                                                                           \
  X(vkDestroyCommandPool)                                                                          \
  X(vkAllocateCommandBuffers)                                                                      \
  X(vkBeginCommandBuffer)                                                                          \
  X(vkEndCommandBuffer)                                                                            \
  X(vkCmdBindPipeline)                                                                             \
  X(vkCmdPushConstants)                                                                            \
  X(vkCmdDispatch)                                                                                 \
  X(vkCmdPipelineBarrier)                                                                          \
  X(vkCmdCopyBuffer)                                                                               \
  X(vkCmdFillBuffer)

/// Calls a function of the `Instance` named `vulkan`, and gives a status.
#define TINYC_VULKAN(function, ...) vulkan.check(vulkan.function(__VA_ARGS__), #function)
/// Likewise for a function whose last parameters are an allocator and the place for `handle`.
#define TINYC_VULKAN_CREATE(handle, function, ...)                                                 \
  vulkan.checkCreation(vulkan.function(__VA_ARGS__, nullptr, &(handle)), #function, handle)

namespace tinyc::runtime::vulkan {

/// The loader's functions, and an instance of its own.
class Instance {
public:
  explicit Instance(Error &error) : error(error) {}
  Instance(const Instance &) = delete;
  Instance &operator=(const Instance &) = delete;
  ~Instance();

  tinyc_status open();
  tinyc_status check(VkResult result, const char *call) const;
  /// A call that fails may leave anything in its outputs, which must not reach a destructor.
  template <typename Handle>
  tinyc_status checkCreation(VkResult result, const char *call, Handle &created) const {
    if (result < 0)
      created = nullptr;
    return check(result, call);
  }
  tinyc_status failWithoutDevices() const;

  Error &error;
  VkInstance handle = nullptr;
#define TINYC_DECLARE(name) PFN_##name name = nullptr;
  TINYC_VULKAN_FUNCTIONS(TINYC_DECLARE)
#undef TINYC_DECLARE
};

} // namespace tinyc::runtime::vulkan
