#pragma once

#include "runtime/gpu/Gpu.h"

namespace tinyc::runtime {

/// Surveys the devices, and marks the best usable one as the default.
tinyc_status findDevices(Gpu &gpu, Buffer<tinyc_device> &devices);

/// Opens the device that `tinyc_options.device` asks for. By default, a machine's ranks take the
/// usable devices of the best kind in turn.
tinyc_status openChosenDevice(Gpu &gpu, int64_t choice, int64_t localRank, tinyc_device &chosen);

} // namespace tinyc::runtime
