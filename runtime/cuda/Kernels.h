#pragma once

#include "runtime/cuda/Instance.h"
#include "runtime/gpu/Gpu.h"

namespace tinyc::runtime::cuda {

/// A program's code on one device, whose context every call needs to be current.
class Kernels {
public:
  Kernels(const Instance &driver, const abi::GpuProgram &code) : driver(driver), code(code) {}

  /// Loads all of them at once, since the driver may wait for a device to idle while it loads one.
  tinyc_status load(int64_t arch);
  void unload();

  /// As those of `Gpu`. A segment becomes a graph.
  tinyc_status run(int64_t segment, abi::List<abi::Launch> launches, uint64_t tables,
                   Stream stream);
  tinyc_status launch(const abi::Launch &launch, uint64_t tables, Stream stream);

private:
  tinyc_status loadModule(const abi::Module &source, int64_t arch, Module &module);
  tinyc_status addNodes(abi::List<abi::Launch> launches, uint64_t tables, Graph graph);

  const Instance &driver;
  const abi::GpuProgram &code;
  Buffer<Module> modules;
  Buffer<Function> functions;
  Buffer<GraphExec> graphs;
};

} // namespace tinyc::runtime::cuda
