#include "runtime/vulkan/Adapter.h"

#include <algorithm>
#include <array>

namespace tinyc::runtime::vulkan {
namespace {

int64_t narrow(VkDeviceSize bytes) {
  return static_cast<int64_t>(std::min<VkDeviceSize>(bytes, INT64_MAX));
}

tinyc_device_kind kindOf(VkPhysicalDeviceType type) {
  switch (type) {
  case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
    return TINYC_DISCRETE_GPU;
  case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
    return TINYC_INTEGRATED_GPU;
  case VK_PHYSICAL_DEVICE_TYPE_CPU:
    return TINYC_SOFTWARE_DEVICE;
  default:
    return TINYC_OTHER_DEVICE;
  }
}

} // namespace

Adapter::Adapter(const Instance &vulkan, VkPhysicalDevice handle)
    : vulkan(&vulkan), handle(handle) {
  vulkan.vkGetPhysicalDeviceProperties(handle, &properties);
  vulkan.vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  if (properties.apiVersion < VK_API_VERSION_1_2)
    return;

  VkPhysicalDeviceVulkan13Features features13{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  features12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
  features12.pNext = properties.apiVersion >= VK_API_VERSION_1_3 ? &features13 : nullptr;
  VkPhysicalDeviceFeatures2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                .pNext = &features12};
  vulkan.vkGetPhysicalDeviceFeatures2(handle, &all);
  features = all.features;
  features12.pNext = nullptr;
  fillsSubgroups = features13.subgroupSizeControl && features13.computeFullSubgroups;
  readLimits();
  hasBudget = hasExtension(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);

  VkQueueFamilyProperties families[16];
  uint32_t count = std::size(families);
  vulkan.vkGetPhysicalDeviceQueueFamilyProperties(handle, &count, families);
  for (int i = static_cast<int>(count) - 1; i >= 0; --i)
    if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT)
      queueFamily = i;
}

void Adapter::readLimits() {
  VkPhysicalDeviceVulkan13Properties since13{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES, .maxBufferSize = INT64_MAX};
  VkPhysicalDeviceVulkan12Properties since12{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES,
      .pNext = properties.apiVersion >= VK_API_VERSION_1_3 ? &since13 : nullptr,
      .driverID = VK_DRIVER_ID_MAX_ENUM};
  VkPhysicalDeviceVulkan11Properties since11{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, .pNext = &since12};
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                  .pNext = &since11};
  vulkan->vkGetPhysicalDeviceProperties2(handle, &all);
  keepsNans = since12.shaderSignedZeroInfNanPreserveFloat32;
  widestSubgroup = since13.maxSubgroupSize;
  if (since11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT)
    subgroupOperations = since11.subgroupSupportedOperations;

  limits.allocationBytes =
      narrow(std::min(since11.maxMemoryAllocationSize, since13.maxBufferSize)) & -abi::alignment;
  limits.sharedBytes = properties.limits.maxComputeSharedMemorySize;
  limits.threads = properties.limits.maxComputeWorkGroupInvocations;
  std::copy_n(properties.limits.maxComputeWorkGroupSize, 3, limits.block);
  std::copy_n(properties.limits.maxComputeWorkGroupCount, 3, limits.grid);
}

bool Adapter::hasExtension(const char *name) const {
  uint32_t count = 0;
  Buffer<VkExtensionProperties> extensions;
  if (vulkan->vkEnumerateDeviceExtensionProperties(handle, nullptr, &count, nullptr) < 0 ||
      !extensions.resize(count) ||
      vulkan->vkEnumerateDeviceExtensionProperties(handle, nullptr, &count, extensions.data()) < 0)
    return false;
  return std::any_of(extensions.begin(), extensions.end(), [&](const auto &extension) {
    return strcmp(extension.extensionName, name) == 0;
  });
}

const char *Adapter::lackFor(uint32_t capability) const {
  constexpr uint32_t int64 = 11, int8 = 39, storageBuffer8Bit = 4448, preserveNans = 4466;
  constexpr uint32_t firstSubgroup = 61;
  // Capabilities and VkSubgroupFeatureFlagBits list these in the same order.
  constexpr const char *subgroupNames[] = {"basic subgroup operations",
                                           "subgroup votes",
                                           "subgroup arithmetic",
                                           "subgroup ballots",
                                           "subgroup shuffles",
                                           "relative subgroup shuffles",
                                           "clustered subgroup operations"};
  if (const uint32_t bit = capability - firstSubgroup; bit < std::size(subgroupNames))
    return subgroupOperations >> bit & 1 ? nullptr : subgroupNames[bit];
  if (capability == int64 && !features.shaderInt64)
    return "shaderInt64";
  if (capability == int8 && !features12.shaderInt8)
    return "shaderInt8";
  if (capability == storageBuffer8Bit && !features12.storageBuffer8BitAccess)
    return "storageBuffer8BitAccess";
  if (capability == preserveNans && !keepsNans)
    return "shaderSignedZeroInfNanPreserveFloat32";
  return nullptr;
}

bool Adapter::describe(const abi::GpuProgram &code, tinyc_device &description) const {
  static_assert(sizeof description.name == sizeof properties.deviceName);
  memcpy(description.name, properties.deviceName, sizeof description.name - 1);
  description.kind = kindOf(properties.deviceType);
  description.memory_bytes = narrow(memory.memoryHeaps[deviceHeap()].size);

  if (properties.apiVersion < VK_API_VERSION_1_2)
    return reject(description, "it has Vulkan %u.%u, and the model needs 1.2",
                  VK_API_VERSION_MAJOR(properties.apiVersion),
                  VK_API_VERSION_MINOR(properties.apiVersion));
  if (queueFamily < 0)
    return reject(description, "it has no compute queue");
  if (!features12.bufferDeviceAddress)
    return reject(description, "it lacks bufferDeviceAddress");
  // A module's first instructions, after five words of header, list its capabilities.
  constexpr uint32_t opCapability = 2 << 16 | 17;
  for (const abi::Module &module : code.modules)
    for (const auto *word = reinterpret_cast<const uint32_t *>(module.code) + 5;
         *word == opCapability; word += 2)
      if (const char *lack = lackFor(word[1]))
        return reject(description, "it lacks %s", lack);
  return true;
}

tinyc_status Adapter::createDevice(VkDevice &device) const {
  VkPhysicalDeviceVulkan13Features wanted13{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
      .subgroupSizeControl = VK_TRUE,
      .computeFullSubgroups = VK_TRUE};
  VkPhysicalDeviceVulkan12Features wanted12{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .pNext = fillsSubgroups ? &wanted13 : nullptr,
      .storageBuffer8BitAccess = features12.storageBuffer8BitAccess,
      .shaderInt8 = features12.shaderInt8,
      .scalarBlockLayout = features12.scalarBlockLayout,
      .shaderSubgroupExtendedTypes = features12.shaderSubgroupExtendedTypes,
      .bufferDeviceAddress = VK_TRUE};
  const VkPhysicalDeviceFeatures wanted{.shaderInt64 = features.shaderInt64};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = static_cast<uint32_t>(queueFamily),
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo request{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                   .pNext = &wanted12,
                                   .queueCreateInfoCount = 1,
                                   .pQueueCreateInfos = &queue,
                                   .pEnabledFeatures = &wanted};
  return vulkan->checkCreation(vulkan->vkCreateDevice(handle, &request, nullptr, &device),
                               "vkCreateDevice", device);
}

VkPipelineShaderStageCreateFlags Adapter::subgroupFlags(int64_t threads) const {
  if (!fillsSubgroups || threads % widestSubgroup != 0)
    return 0;
  // The driver still picks the size, which is then the same throughout a dispatch.
  return VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT |
         VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT;
}

int Adapter::findMemoryType(Gpu::Memory kind, uint32_t allowed) const {
  // Vulkan lists the plainest and fastest types first.
  const auto firstWith = [&](VkMemoryPropertyFlags flags) {
    for (uint32_t i = 0; i < memory.memoryTypeCount; ++i)
      if (allowed >> i & 1 && (memory.memoryTypes[i].propertyFlags & flags) == flags)
        return static_cast<int>(i);
    return -1;
  };
  if (kind == Gpu::Memory::Device)
    return firstWith(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  constexpr auto shared =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const int cached = firstWith(shared | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
  return cached >= 0 ? cached : firstWith(shared);
}

uint32_t Adapter::deviceHeap() const {
  return memory.memoryTypes[std::max(findMemoryType(Gpu::Memory::Device, ~0U), 0)].heapIndex;
}

int64_t Adapter::freeBytes(int64_t allocated) const {
  const uint32_t heap = deviceHeap();
  const int64_t unclaimed = narrow(memory.memoryHeaps[heap].size) - allocated;
  if (!hasBudget)
    return unclaimed;
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 all{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budget};
  vulkan->vkGetPhysicalDeviceMemoryProperties2(handle, &all);
  const int64_t granted = narrow(budget.heapBudget[heap]) - narrow(budget.heapUsage[heap]);
  return std::max<int64_t>(std::min(granted, unclaimed), 0);
}

} // namespace tinyc::runtime::vulkan
