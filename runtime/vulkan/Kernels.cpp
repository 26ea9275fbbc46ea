#include "runtime/vulkan/Kernels.h"

namespace tinyc::runtime::vulkan {

tinyc_status Kernels::open(const Adapter &chosen, VkDevice opened) {
  adapter = &chosen;
  device = opened;
  if (!modules.resize(code.modules.count) || !pipelines.resize(code.entryPoints.count))
    return vulkan.error.outOfMemory();
  const VkPushConstantRange table{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint64_t)};
  const VkPipelineLayoutCreateInfo request{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                           .pushConstantRangeCount = 1,
                                           .pPushConstantRanges = &table};
  return TINYC_VULKAN_CREATE(layout, vkCreatePipelineLayout, device, &request);
}

void Kernels::close() {
  for (VkPipeline pipeline : pipelines)
    vulkan.vkDestroyPipeline(device, pipeline, nullptr);
  for (VkShaderModule module : modules)
    vulkan.vkDestroyShaderModule(device, module, nullptr);
  vulkan.vkDestroyPipelineLayout(device, layout, nullptr);
}

tinyc_status Kernels::compile(int64_t entryPoint) {
  const abi::EntryPoint &entry = code.entryPoints[entryPoint];
  VkShaderModule &module = modules[entry.module];
  if (!module) {
    const abi::Module &source = code.modules[entry.module];
    const VkShaderModuleCreateInfo request{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = static_cast<size_t>(source.bytes),
                                           .pCode =
                                               reinterpret_cast<const uint32_t *>(source.code)};
    TINYC_TRY(TINYC_VULKAN_CREATE(module, vkCreateShaderModule, device, &request));
  }
  const VkComputePipelineCreateInfo request{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .flags = adapter->subgroupFlags(entry.block[0]),
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = entry.symbol},
      .layout = layout};
  return TINYC_VULKAN_CREATE(pipelines[entryPoint], vkCreateComputePipelines, device, nullptr, 1,
                             &request);
}

tinyc_status Kernels::dispatch(VkCommandBuffer commands, const abi::Launch &launch,
                               uint64_t tables) {
  if (!pipelines[launch.entryPoint])
    TINYC_TRY(compile(launch.entryPoint));
  const uint64_t table = tableOf(launch, tables);
  vulkan.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines[launch.entryPoint]);
  vulkan.vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof table, &table);
  vulkan.vkCmdDispatch(commands, launch.grid[0], launch.grid[1], launch.grid[2]);
  return TINYC_OK;
}

} // namespace tinyc::runtime::vulkan
