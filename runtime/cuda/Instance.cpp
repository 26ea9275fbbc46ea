#include "runtime/cuda/Instance.h"

#include "runtime/gpu/Resolver.h"

#include <dlfcn.h>

namespace tinyc::runtime::cuda {

/// The driver stays loaded for good, since it starts threads of its own.
tinyc_status Instance::load() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return error.fail(TINYC_ERROR_UNSUPPORTED,
                      "the model was compiled for CUDA, and there is no NVIDIA driver: %s",
                      dlerror());
  Resolver resolve([&](const char *name) { return dlsym(library, name); });
#define TINYC_RESOLVE(name, ...) resolve(name, #name);
  TINYC_CUDA_FUNCTIONS(TINYC_RESOLVE)
#undef TINYC_RESOLVE

  if (cuDriverGetVersion && cuDriverGetVersion(&version) == success && version < oldestVersion)
    return failAsTooOld("the model needs CUDA 11.4 or later");
  if (resolve.missing)
    return error.fail(TINYC_ERROR_UNSUPPORTED, "the NVIDIA driver has no %s; update it",
                      resolve.missing);
  return TINYC_OK;
}

tinyc_status Instance::open(int &deviceCount) {
  TINYC_TRY(load());
  deviceCount = 0;
  if (const Result result = cuInit(0); result != noDevice) {
    if (check(result, "cuInit"))
      return error.fail(TINYC_ERROR_UNSUPPORTED, "the NVIDIA driver does not start: %s",
                        error.message());
    TINYC_TRY(check(cuDeviceGetCount(&deviceCount), "cuDeviceGetCount"));
  }
  return deviceCount ? TINYC_OK
                     : error.fail(TINYC_ERROR_UNSUPPORTED, "the NVIDIA driver finds no GPU");
}

tinyc_status Instance::check(Result result, const char *call) const {
  if (result == success)
    return TINYC_OK;
  const char *name = nullptr, *meaning = nullptr;
  cuGetErrorName(result, &name);
  cuGetErrorString(result, &meaning);
  return error.fail(result == outOfMemory ? TINYC_ERROR_RESOURCES : TINYC_ERROR_DEVICE,
                    "%s gave error %d, %s: %s", call, result, name ? name : "unknown",
                    meaning ? meaning : "the driver has no description of it");
}

tinyc_status Instance::failAsTooOld(const char *reason) const {
  return error.fail(TINYC_ERROR_UNSUPPORTED,
                    "the NVIDIA driver, which is for CUDA %d.%d, is too old: %s", version / 1000,
                    version % 1000 / 10, reason);
}

} // namespace tinyc::runtime::cuda
