// The entry points for errors, devices and contexts.

#include "Settings.h"
#include "driver/Call.h"
#include "driver/Limits.h"

#include <algorithm>

namespace fake_cuda {
namespace {

struct ErrorText {
  const char *name = nullptr, *meaning = nullptr;
};

ErrorText describe(Result code) {
  switch (code) {
  case Result::Success:
    return {"CUDA_SUCCESS", "no error"};
#define CASE(name, NAME, code, text)                                                               \
  case Result::name:                                                                               \
    return {"CUDA_ERROR_" #NAME, text};
    FAKE_CUDA_ERRORS(CASE)
#undef CASE
  }
  return {};
}

int valueOfAttribute(int attribute, int device) {
  enum {
    MaxThreads = 1,
    MaxBlockX = 2,
    MaxGridX = 5,
    MaxSharedBytes = 8,
    Integrated = 18,
    ComputeMode = 20,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
    MaxSharedBytesOptIn = 97
  };
  if (attribute >= MaxBlockX && attribute < MaxBlockX + 3)
    return limits::block[attribute - MaxBlockX];
  if (attribute >= MaxGridX && attribute < MaxGridX + 3)
    return limits::grid[attribute - MaxGridX];
  switch (attribute) {
  case MaxThreads:
    return limits::threads;
  case MaxSharedBytes:
    return limits::sharedBytes;
  case Integrated:
    return 0;
  case ComputeMode:
    return device == settings().prohibitedDevice ? 2 : 0;
  case CapabilityMajor:
    return settings().architecture / 10;
  case CapabilityMinor:
    return settings().architecture % 10;
  case MaxSharedBytesOptIn:
    return settings().sharedBytesOptIn();
  default:
    fail(Result::InvalidValue, "unknown attribute ", attribute);
  }
}

void traceLeaks(const Context &context) {
  size_t objects = context.streams.objects.size() + context.events.objects.size() +
                   context.modules.objects.size() + context.graphs.objects.size() +
                   context.executables.objects.size();
  if (objects || context.memory.allocationCount())
    trace(concat("leak allocations=", context.memory.allocationCount(), " objects=", objects));
}

} // namespace

FAKE_CUDA_ENTRY cuGetErrorName(Result code, const char **name) {
  *name = describe(code).name;
  return *name ? Result::Success : Result::InvalidValue;
}

FAKE_CUDA_ENTRY cuGetErrorString(Result code, const char **meaning) {
  *meaning = describe(code).meaning;
  return *meaning ? Result::Success : Result::InvalidValue;
}

FAKE_CUDA_ENTRY cuDriverGetVersion(int *version) {
  return call(__func__, [&](Driver &) { output(version) = settings().driverVersion; });
}

FAKE_CUDA_ENTRY cuInit(unsigned flags) {
  return call(__func__, [&](Driver &driver) {
    if (flags != 0)
      fail(Result::InvalidValue, "the flags must be 0");
    if (settings().devices == 0)
      fail(Result::NoDevice);
    driver.isInitialized = true;
  });
}

FAKE_CUDA_ENTRY cuDeviceGetCount(int *count) {
  return call(__func__, [&](Driver &driver) {
    driver.requireDevice(0);
    output(count) = settings().devices;
  });
}

FAKE_CUDA_ENTRY cuDeviceGet(int *device, int ordinal) {
  return call(__func__, [&](Driver &driver) {
    driver.requireDevice(ordinal);
    output(device) = ordinal;
  });
}

FAKE_CUDA_ENTRY cuDeviceGetName(char *name, int size, int device) {
  return call(__func__, [&](Driver &driver) {
    driver.requireDevice(device);
    if (size <= 0)
      fail(Result::InvalidValue, "there is no room for a name");
    std::snprintf(&output(name), size, "PTX interpreter %d (sm_%d, no GPU)", device,
                  settings().architecture);
  });
}

FAKE_CUDA_ENTRY cuDeviceGetAttribute(int *value, int attribute, int device) {
  return call(__func__, [&](Driver &driver) {
    driver.requireDevice(device);
    output(value) = valueOfAttribute(attribute, device);
  });
}

FAKE_CUDA_ENTRY cuDeviceTotalMem_v2(size_t *bytes, int device) {
  return call(__func__, [&](Driver &driver) {
    driver.requireDevice(device);
    output(bytes) = settings().memoryBytes;
  });
}

FAKE_CUDA_ENTRY cuDevicePrimaryCtxRetain(Context **context, int device) {
  return call(__func__, [&](Driver &driver) {
    driver.requireDevice(device);
    output(context) = &driver.contexts[device];
    ++(*context)->users;
  });
}

FAKE_CUDA_ENTRY cuDevicePrimaryCtxRelease_v2(int device) {
  return call(__func__, [&](Driver &driver) {
    driver.requireDevice(device);
    Context &context = driver.contexts[device];
    if (context.users == 0)
      fail(Result::InvalidContext, "the context is not retained");
    if (--context.users == 0) {
      traceLeaks(context);
      std::destroy_at(&context); // its handle stays the same
      std::construct_at(&context);
    }
  });
}

FAKE_CUDA_ENTRY cuCtxPushCurrent_v2(Context *context) {
  return call(__func__, [&](Driver &driver) {
    auto isIt = [&](const auto &entry) { return &entry.second == context && context->users > 0; };
    if (std::ranges::none_of(driver.contexts, isIt))
      fail(Result::InvalidContext, "the context is not retained");
    Driver::stack().push_back(context);
  });
}

FAKE_CUDA_ENTRY cuCtxPopCurrent_v2(Context **context) {
  return call(__func__, [&](Driver &) {
    if (Driver::stack().empty())
      fail(Result::InvalidContext, "this thread has no current context");
    if (context)
      *context = Driver::stack().back();
    Driver::stack().pop_back();
  });
}

} // namespace fake_cuda
