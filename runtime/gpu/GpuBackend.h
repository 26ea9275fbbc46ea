#pragma once

#include "runtime/Device.h"
#include "runtime/gpu/Gpu.h"

namespace tinyc::runtime {

/// These take over `gpu`, which is null if memory ran out.
tinyc_status openGpu(Gpu *gpu, const abi::Program &program, const tinyc_options &options,
                     Ranks &ranks, Device *&device, Error &error);
tinyc_status listGpus(Gpu *gpu, Buffer<tinyc_device> &devices, Error &error);

/// The back end on one driver's implementation of `Gpu`.
template <typename Implementation>
constexpr abi::Backend gpuBackend = {
    .open =
        [](const abi::Program &program, const tinyc_options &options, Ranks &ranks, Device *&device,
           Error &error) {
          return openGpu(create<Implementation>(program), program, options, ranks, device, error);
        },
    .list = [](const abi::Program &program, Buffer<tinyc_device> &devices,
               Error &error) { return listGpus(create<Implementation>(program), devices, error); }};

} // namespace tinyc::runtime
