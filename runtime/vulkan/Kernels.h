#pragma once

#include "runtime/vulkan/Adapter.h"

namespace tinyc::runtime::vulkan {

/// A program's code on one device. Kernels reach memory by address, so there are no descriptor
/// sets.
class Kernels {
public:
  Kernels(const Instance &vulkan, const abi::GpuProgram &code) : vulkan(vulkan), code(code) {}

  tinyc_status open(const Adapter &chosen, VkDevice opened);
  /// May follow an `open` that failed.
  void close();

  /// Compiles a kernel on its first use, so that a session which only predicts does not compile the
  /// training step.
  tinyc_status dispatch(VkCommandBuffer commands, const abi::Launch &launch, uint64_t tables);

private:
  tinyc_status compile(int64_t entryPoint);

  const Instance &vulkan;
  const abi::GpuProgram &code;
  const Adapter *adapter = nullptr;
  VkDevice device = nullptr;
  VkPipelineLayout layout = nullptr;
  Buffer<VkShaderModule> modules;
  Buffer<VkPipeline> pipelines;
};

} // namespace tinyc::runtime::vulkan
