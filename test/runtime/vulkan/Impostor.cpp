// A libvulkan.so.1 that forwards to the real loader, and passes its first device off as others.
// As on a graphics card, the host cannot map the device's memory, and has a heap of its own.
//
//   IMPOSTOR_DEVICES      a letter per device: d discrete, i integrated, s software, o one that is
//                         discrete but has only Vulkan 1.1
//   IMPOSTOR_HEAP         the size of the device's heap, in bytes
//   IMPOSTOR_HOST_HEAP    that of the host's
//   IMPOSTOR_ALLOCATION   maxMemoryAllocationSize, which is enforced
//   IMPOSTOR_LACKS        address, int64, shuffle, shared, alignment, barriers or accuracy
//   IMPOSTOR_FAIL         function:n:result, for the nth call of that function and all after it;
//                         a handle that it would have made is garbage, as Vulkan allows
//   IMPOSTOR_TRACE        a file that gets a line per watched call, starting with its name

#include "Liberties.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <set>
#include <string>
#include <tuple>

namespace {

std::string setting(const std::string &name, const char *otherwise = "") {
  const char *value = std::getenv(("IMPOSTOR_" + name).c_str());
  return value ? value : otherwise;
}

bool lacks(const char *feature) { return setting("LACKS") == feature; }
uint64_t allocationLimit() { return std::stoull(setting("ALLOCATION", "1073741824")); }

/// Each has a memory type and a heap.
enum Side : uint8_t { Device, Host };
uint64_t heapBytes(uint32_t side) {
  return std::stoull(setting(side == Device ? "HEAP" : "HOST_HEAP", "2147483648"));
}
std::set<VkDeviceMemory> &mappable() {
  static std::set<VkDeviceMemory> allocations;
  return allocations;
}

/// A device's handle is the address of its letter.
std::string &letters() {
  static std::string devices = setting("DEVICES", "s");
  return devices;
}
VkPhysicalDevice realDevice;

template <typename Argument>
Argument unwrap(Argument argument) {
  return argument;
}
VkPhysicalDevice unwrap(VkPhysicalDevice) { return realDevice; }

void trace(const char *name, uint64_t number = 0) {
  static std::FILE *file = std::fopen(setting("TRACE", "/dev/null").c_str(), "w");
  std::fprintf(file, "%s %lu\n", name, number);
}

template <typename Struct>
Struct *findInChain(void *chain, VkStructureType type) {
  auto *link = static_cast<VkBaseOutStructure *>(chain);
  while (link && link->sType != type)
    link = link->pNext;
  return reinterpret_cast<Struct *>(link);
}

/// Spoils the last argument, if it is the place for a handle.
template <typename... Arguments>
void spoilOutput(Arguments... arguments) {
  auto last = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
  using Handle = std::remove_pointer_t<decltype(last)>;
  if constexpr (std::is_pointer_v<Handle>)
    if (last)
      *last = reinterpret_cast<Handle>(0xbad);
}

/// Stands for one function. `Tag` tells apart those of one type.
template <typename Pointer, typename Tag>
struct Hook;

template <typename Result, typename... Arguments, typename Tag>
struct Hook<Result (*)(Arguments...), Tag> {
  static inline Result (*real)(Arguments...);
  static inline std::string name;
  static inline int calls;

  static Result call(Arguments... arguments) {
    if constexpr (std::is_same_v<Result, VkResult>)
      if (const std::string failure = setting("FAIL"); failure.starts_with(name + ":"))
        if (++calls >= std::stoi(failure.substr(name.size() + 1))) {
          spoilOutput(arguments...);
          return static_cast<VkResult>(std::stoi(failure.substr(failure.rfind(':') + 1)));
        }
    return real(unwrap(arguments)...);
  }

  static Result watch(Arguments... arguments) {
    trace(name.c_str());
    return call(arguments...);
  }
};

/// Declares a hook named like its function.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define HOOK(function) using function = Hook<PFN_##function, struct function##Tag>;
#define FORWARDED(X)                                                                               \
  X(vkCreateCommandPool)                                                                           \
  X(vkCreateFence)                                                                                 \
  X(vkCreatePipelineLayout)                                                                        \
  X(vkCreateDevice)                                                                                \
  X(vkEnumerateDeviceExtensionProperties)                                                          \
  X(vkGetPhysicalDeviceMemoryProperties2)                                                          \
  X(vkGetPhysicalDeviceQueueFamilyProperties)                                                      \
  X(vkQueueSubmit)                                                                                 \
  X(vkWaitForFences)                                                                               \
  X(vkCmdDispatch)                                                                                 \
  X(vkCmdCopyBuffer)
#define REPLACED(X)                                                                                \
  X(vkEnumeratePhysicalDevices)                                                                    \
  X(vkGetPhysicalDeviceProperties)                                                                 \
  X(vkGetPhysicalDeviceProperties2)                                                                \
  X(vkGetPhysicalDeviceFeatures2)                                                                  \
  X(vkGetPhysicalDeviceMemoryProperties)                                                           \
  X(vkCreateShaderModule)                                                                          \
  X(vkCreateComputePipelines)                                                                      \
  X(vkGetBufferMemoryRequirements)                                                                 \
  X(vkGetBufferDeviceAddress)                                                                      \
  X(vkMapMemory)                                                                                   \
  X(vkAllocateMemory)

namespace hooks {
FORWARDED(HOOK)
REPLACED(HOOK)
} // namespace hooks

// NOLINTBEGIN(readability-identifier-naming)

VkResult vkEnumeratePhysicalDevices(VkInstance instance, uint32_t *count,
                                    VkPhysicalDevice *devices) {
  uint32_t one = 1;
  const VkResult result = hooks::vkEnumeratePhysicalDevices::call(instance, &one, &realDevice);
  *count = letters().size();
  for (uint32_t i = 0; devices && i < *count; ++i)
    devices[i] = reinterpret_cast<VkPhysicalDevice>(&letters()[i]);
  return result;
}

void vkGetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties *result) {
  hooks::vkGetPhysicalDeviceProperties::call(device, result);
  const char *letter = reinterpret_cast<const char *>(device);
  std::snprintf(result->deviceName, sizeof result->deviceName, "impostor %ld",
                letter - letters().data());
  result->deviceType = *letter == 's'   ? VK_PHYSICAL_DEVICE_TYPE_CPU
                       : *letter == 'i' ? VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU
                                        : VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  if (*letter == 'o')
    result->apiVersion = VK_API_VERSION_1_1;
  if (lacks("shared"))
    result->limits.maxComputeSharedMemorySize = 16;
}

void vkGetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *result) {
  hooks::vkGetPhysicalDeviceProperties2::call(device, result);
  auto *properties = findInChain<VkPhysicalDeviceVulkan11Properties>(
      result, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  properties->maxMemoryAllocationSize = allocationLimit();
  if (lacks("shuffle"))
    properties->subgroupSupportedOperations &= ~VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
}

void vkGetPhysicalDeviceFeatures2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *result) {
  hooks::vkGetPhysicalDeviceFeatures2::call(device, result);
  result->features.shaderInt64 &= !lacks("int64");
  findInChain<VkPhysicalDeviceVulkan12Features>(
      result, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES)
      ->bufferDeviceAddress &= !lacks("address");
}

void vkGetPhysicalDeviceMemoryProperties(VkPhysicalDevice device,
                                         VkPhysicalDeviceMemoryProperties *result) {
  hooks::vkGetPhysicalDeviceMemoryProperties::call(device, result);
  result->memoryTypeCount = result->memoryHeapCount = 2;
  result->memoryTypes[Device] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, Device};
  result->memoryHeaps[Device] = {heapBytes(Device), VK_MEMORY_HEAP_DEVICE_LOCAL_BIT};
  result->memoryTypes[Host] = {
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, Host};
  result->memoryHeaps[Host] = {heapBytes(Host), 0};
}

void vkGetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *result) {
  hooks::vkGetBufferMemoryRequirements::call(device, buffer, result);
  result->memoryTypeBits = 1 << Device | 1 << Host;
}

VkDeviceAddress vkGetBufferDeviceAddress(VkDevice device, const VkBufferDeviceAddressInfo *query) {
  return hooks::vkGetBufferDeviceAddress::call(device, query) + (lacks("alignment") ? 4 : 0);
}

VkResult vkMapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
                     VkDeviceSize bytes, VkMemoryMapFlags flags, void **mapped) {
  if (!mappable().erase(memory))
    std::abort();
  return hooks::vkMapMemory::call(device, memory, offset, bytes, flags, mapped);
}

VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *request,
                          const VkAllocationCallbacks *allocator, VkDeviceMemory *memory) {
  trace("vkAllocateMemory", request->allocationSize);
  if (request->allocationSize > std::min(allocationLimit(), heapBytes(request->memoryTypeIndex)))
    std::abort();
  VkMemoryAllocateInfo real = *request;
  real.memoryTypeIndex = 0;
  const VkResult result = hooks::vkAllocateMemory::call(device, &real, allocator, memory);
  if (request->memoryTypeIndex == Host)
    mappable().insert(*memory);
  return result;
}

VkResult vkCreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo *request,
                              const VkAllocationCallbacks *allocator, VkShaderModule *shader) {
  VkShaderModuleCreateInfo real = *request;
  std::vector<uint32_t> code;
  if (lacks("accuracy")) {
    code = takeLiberties({request->pCode, request->codeSize / sizeof(uint32_t)});
    real.pCode = code.data();
    real.codeSize = code.size() * sizeof(uint32_t);
  }
  return hooks::vkCreateShaderModule::watch(device, &real, allocator, shader);
}

VkResult vkCreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                  const VkComputePipelineCreateInfo *request,
                                  const VkAllocationCallbacks *allocator, VkPipeline *pipeline) {
  if (request->stage.flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT)
    trace("fullSubgroups");
  return hooks::vkCreateComputePipelines::call(device, cache, count, request, allocator, pipeline);
}

// NOLINTEND(readability-identifier-naming)

} // namespace

extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
  static const auto find = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen(REAL_LOADER, RTLD_NOW), "vkGetInstanceProcAddr"));
  const PFN_vkVoidFunction real = find(instance, name);
#define INSTALL(function, replacement)                                                             \
  if (std::string_view(name) == #function) {                                                       \
    hooks::function::real = reinterpret_cast<PFN_##function>(real);                                \
    hooks::function::name = name;                                                                  \
    return reinterpret_cast<PFN_vkVoidFunction>(replacement);                                      \
  }
#define WATCH(function) INSTALL(function, hooks::function::watch)
#define REPLACE(function) INSTALL(function, function)
  FORWARDED(WATCH)
  REPLACED(REPLACE)
  if (std::string_view(name) == "vkCmdPipelineBarrier" && lacks("barriers"))
    return reinterpret_cast<PFN_vkVoidFunction>(PFN_vkCmdPipelineBarrier{[](auto...) {}});
  return real;
}
