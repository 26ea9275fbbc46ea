#include "runtime/gpu/Selection.h"

#include "runtime/support/Text.h"

#include <algorithm>

namespace tinyc::runtime {

tinyc_status findDevices(Gpu &gpu, Buffer<tinyc_device> &devices) {
  TINYC_TRY(gpu.survey(devices));
  tinyc_device *best = nullptr;
  for (tinyc_device &device : devices) {
    device.size = sizeof device;
    device.number = &device - devices.begin();
    if (!device.problem[0] && (!best || device.kind < best->kind))
      best = &device;
  }
  if (best)
    best->is_default = 1;
  return TINYC_OK;
}

/// As a value of `tinyc_options.device`; 0 if no device is usable.
static int64_t defaultFor(const Buffer<tinyc_device> &devices, int64_t localRank) {
  const tinyc_device *first = std::find_if(
      devices.begin(), devices.end(), [](const tinyc_device &device) { return device.is_default; });
  if (first == devices.end())
    return 0;
  for (int64_t number = first->number;; number = (number + 1) % devices.size())
    if (!devices[number].problem[0] && devices[number].kind == first->kind && localRank-- == 0)
      return TINYC_DEVICE(number);
}

tinyc_status openChosenDevice(Gpu &gpu, int64_t choice, int64_t localRank, tinyc_device &chosen) {
  Buffer<tinyc_device> devices;
  TINYC_TRY(findDevices(gpu, devices));
  choice = choice ? choice : defaultFor(devices, localRank);
  if (choice < 0 || choice > devices.size())
    return gpu.error.fail(TINYC_ERROR_ARGUMENT, "there is no device %jd: the last one is %jd (%s)",
                          choice - 1, devices.size() - 1, devices.end()[-1].name);

  const auto isCandidate = [&](const tinyc_device &device) {
    return !choice || choice == TINYC_DEVICE(device.number);
  };
  Text problems;
  for (const tinyc_device &device : devices) {
    if (!isCandidate(device))
      continue;
    if (!device.problem[0]) {
      chosen = device;
      return gpu.open(device.number);
    }
    problems.print("%sdevice %jd (%s) cannot run the model: %s", problems.size() ? "; " : "",
                   device.number, device.name, device.problem);
  }
  return gpu.error.fail(TINYC_ERROR_UNSUPPORTED, "%s", problems.data());
}

} // namespace tinyc::runtime
