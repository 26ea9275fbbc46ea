#include "runtime/vulkan/Instance.h"

#include "runtime/gpu/Resolver.h"

#include <dlfcn.h>

namespace tinyc::runtime::vulkan {

Instance::~Instance() {
  if (vkDestroyInstance)
    vkDestroyInstance(handle, nullptr);
}

tinyc_status Instance::open() {
  // The loader stays for good: not every driver survives being unloaded.
  void *loader = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  const auto find = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      loader ? dlsym(loader, "vkGetInstanceProcAddr") : nullptr);
  if (!find)
    return error.fail(TINYC_ERROR_UNSUPPORTED,
                      "the model was compiled for Vulkan, and there is no Vulkan loader: %s",
                      dlerror());

  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "tinyc",
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo request{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application};
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"));
  const VkResult result = create(&request, nullptr, &handle);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    return failWithoutDevices();
  TINYC_TRY(check(result, "vkCreateInstance"));

  Resolver resolve([&](const char *name) { return find(handle, name); });
#define TINYC_RESOLVE(name) resolve(name, #name);
  TINYC_VULKAN_FUNCTIONS(TINYC_RESOLVE)
#undef TINYC_RESOLVE
  if (resolve.missing)
    return error.fail(TINYC_ERROR_UNSUPPORTED,
                      "the Vulkan loader has no %s, and the model needs Vulkan 1.2",
                      resolve.missing);
  return TINYC_OK;
}

tinyc_status Instance::failWithoutDevices() const {
  return error.fail(TINYC_ERROR_UNSUPPORTED, "the model was compiled for Vulkan, and no Vulkan "
                                             "driver has a device; install the GPU's driver");
}

tinyc_status Instance::check(VkResult result, const char *call) const {
  switch (result) {
  case VK_SUCCESS:
  case VK_INCOMPLETE:
    return TINYC_OK;
  case VK_ERROR_OUT_OF_HOST_MEMORY:
    return error.fail(TINYC_ERROR_RESOURCES, "%s ran out of host memory", call);
  case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    return error.fail(TINYC_ERROR_RESOURCES, "%s ran out of device memory", call);
  case VK_ERROR_TOO_MANY_OBJECTS:
    return error.fail(TINYC_ERROR_RESOURCES, "%s reached the driver's limit on objects", call);
  case VK_ERROR_MEMORY_MAP_FAILED:
    return error.fail(TINYC_ERROR_RESOURCES, "%s ran out of the host's address space", call);
  case VK_ERROR_DEVICE_LOST:
    return error.fail(TINYC_ERROR_DEVICE,
                      "the device was lost in %s, and the session's state with it", call);
  default:
    return error.fail(TINYC_ERROR_DEVICE, "%s failed with VkResult %d", call, result);
  }
}

} // namespace tinyc::runtime::vulkan
