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
  tinyc_status failWithoutDevices() const;

  Error &error;
  VkInstance handle = nullptr;
#define TINYC_DECLARE(name) PFN_##name name = nullptr;
  TINYC_VULKAN_FUNCTIONS(TINYC_DECLARE)
#undef TINYC_DECLARE
};

} // namespace tinyc::runtime::vulkan
