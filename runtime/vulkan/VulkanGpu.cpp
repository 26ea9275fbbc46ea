// The `vulkan` back end. A segment's command buffer is recorded once, and copies go in short-lived
// command buffers between.

#include "runtime/gpu/GpuBackend.h"
#include "runtime/gpu/HostReducer.h"
#include "runtime/vulkan/Allocator.h"
#include "runtime/vulkan/Kernels.h"

namespace tinyc::runtime::vulkan {
namespace {

/// One side of a barrier.
struct Scope {
  VkPipelineStageFlags stages;
  VkAccessFlags reads, writes;

  constexpr Scope operator|(Scope other) const {
    return {stages | other.stages, reads | other.reads, writes | other.writes};
  }
};

constexpr Scope kernels{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT,
                        VK_ACCESS_SHADER_WRITE_BIT};
constexpr Scope copies{VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT,
                       VK_ACCESS_TRANSFER_WRITE_BIT};
constexpr Scope host{VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT, 0};

class VulkanGpu final : public Gpu {
public:
  using Gpu::Gpu;

  void release() override {
    if (device) {
      reducer.deallocate();
      vulkan.vkDestroyCommandPool(device, pool, nullptr);
      for (const Batch &batch : batches)
        vulkan.vkDestroyFence(device, batch.fence, nullptr);
      pipelines.close();
      vulkan.vkDestroyDevice(device, nullptr);
    }
    destroy(this);
  }

  void finish(bool) override { vulkan.vkDeviceWaitIdle(device); }

  tinyc_status survey(Buffer<tinyc_device> &devices) override {
    TINYC_TRY(vulkan.open());
    uint32_t count = 0;
    const VkResult result = vulkan.vkEnumeratePhysicalDevices(vulkan.handle, &count, nullptr);
    // This is how the loader says that its drivers have no hardware.
    if (result == VK_ERROR_INITIALIZATION_FAILED)
      return vulkan.failWithoutDevices();
    TINYC_TRY(vulkan.check(result, "vkEnumeratePhysicalDevices"));
    if (count == 0)
      return vulkan.failWithoutDevices();
    Buffer<VkPhysicalDevice> handles;
    if (!handles.resize(count))
      return error.outOfMemory();
    TINYC_TRY(TINYC_VULKAN(vkEnumeratePhysicalDevices, vulkan.handle, &count, handles.data()));
    for (uint32_t i = 0; i < count; ++i) {
      if (!adapters.push(Adapter(vulkan, handles[i])) || !devices.push({}))
        return error.outOfMemory();
      if (adapters[i].describe(code, devices[i]))
        checkLimits(adapters[i].limits, devices[i]);
    }
    return TINYC_OK;
  }

  tinyc_status open(int64_t number) override {
    const Adapter &adapter = adapters[number];
    allocationLimit = adapter.limits.allocationBytes;
    TINYC_TRY(adapter.createDevice(device));
    allocator.open(adapter, device);
    TINYC_TRY(pipelines.open(adapter, device));
    if (!routines.resize(code.segmentCount))
      return error.outOfMemory();
    const auto family = static_cast<uint32_t>(adapter.queueFamily);
    vulkan.vkGetDeviceQueue(device, family, 0, &queue);

    const VkCommandPoolCreateInfo poolRequest{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                              .flags =
                                                  VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                              .queueFamilyIndex = family};
    TINYC_TRY(TINYC_VULKAN_CREATE(pool, vkCreateCommandPool, device, &poolRequest));
    for (Batch &batch : batches) {
      const VkFenceCreateInfo fenceRequest{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
      TINYC_TRY(TINYC_VULKAN_CREATE(batch.fence, vkCreateFence, device, &fenceRequest));
      TINYC_TRY(makeCommandBuffer(batch.prologue));
    }
    return reducer.allocate(code);
  }

  tinyc_status countFreeBytes(int64_t &bytes) override {
    bytes = allocator.freeBytes();
    return TINYC_OK;
  }

  tinyc_status allocate(int64_t bytes, Memory memory, Block &block) override {
    return allocator.allocate(bytes, memory, block);
  }

  void deallocate(Block &block) override { allocator.deallocate(block); }

  tinyc_status copy(Place from, Place to, int64_t bytes, Order order) override {
    VkCommandBuffer commands = nullptr;
    TINYC_TRY(openPrologue(commands));
    if (order == Order::InTurn)
      barrier(commands, kernels | copies, copies);
    const VkBufferCopy region{static_cast<VkDeviceSize>(from.offset),
                              static_cast<VkDeviceSize>(to.offset),
                              static_cast<VkDeviceSize>(bytes)};
    vulkan.vkCmdCopyBuffer(commands, bufferOf(*from.block), bufferOf(*to.block), 1, &region);
    if (to.block->host)
      barrier(commands, copies, host);
    return TINYC_OK;
  }

  tinyc_status zero(Place place, int64_t bytes) override {
    VkCommandBuffer commands = nullptr;
    TINYC_TRY(openPrologue(commands));
    barrier(commands, kernels | copies, copies);
    vulkan.vkCmdFillBuffer(commands, bufferOf(*place.block), place.offset, bytes, 0);
    return TINYC_OK;
  }

  tinyc_status run(int64_t segment, abi::List<abi::Launch> launches, uint64_t tables) override {
    VkCommandBuffer &commands = routines[segment];
    if (!commands) {
      TINYC_TRY(makeCommandBuffer(commands));
      TINYC_TRY(begin(commands, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT));
      TINYC_TRY(record(commands, launches, tables));
      TINYC_TRY(TINYC_VULKAN(vkEndCommandBuffer, commands));
    }
    pendingRoutine = commands;
    return TINYC_OK;
  }

  tinyc_status launch(const abi::Launch &launch, uint64_t tables) override {
    VkCommandBuffer commands = nullptr;
    TINYC_TRY(openPrologue(commands));
    abi::Launch once = launch;
    once.loop = {};
    once.isBeside = 0;
    return record(commands, {&once, 1}, tables);
  }

  tinyc_status connect(Ranks &ranks) override {
    reducer.connect(ranks);
    return TINYC_OK;
  }

  tinyc_status exchange(const abi::Exchange &exchange, const abi::Bucket &bucket,
                        const DeviceSpace &workspace) override {
    return reducer.exchange(exchange, bucket, workspace);
  }

private:
  /// One submission: any copies, then at most one routine.
  struct Batch {
    VkCommandBuffer prologue;
    VkFence fence;
  };

  tinyc_status signal(int64_t fence) override {
    VkCommandBuffer commands[2];
    uint32_t count = 0;
    if (std::exchange(isPrologueOpen, false)) {
      commands[count++] = batches[fence].prologue;
      TINYC_TRY(TINYC_VULKAN(vkEndCommandBuffer, commands[0]));
    }
    if (pendingRoutine)
      commands[count++] = std::exchange(pendingRoutine, nullptr);
    const VkSubmitInfo submission{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                  .commandBufferCount = count,
                                  .pCommandBuffers = commands};
    return TINYC_VULKAN(vkQueueSubmit, queue, 1, &submission, batches[fence].fence);
  }

  tinyc_status await(int64_t fence) override {
    TINYC_TRY(TINYC_VULKAN(vkWaitForFences, device, 1, &batches[fence].fence, VK_TRUE, UINT64_MAX));
    return TINYC_VULKAN(vkResetFences, device, 1, &batches[fence].fence);
  }

  tinyc_status makeCommandBuffer(VkCommandBuffer &commands) {
    const VkCommandBufferAllocateInfo request{.sType =
                                                  VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                              .commandPool = pool,
                                              .commandBufferCount = 1};
    return TINYC_VULKAN(vkAllocateCommandBuffers, device, &request, &commands);
  }

  tinyc_status begin(VkCommandBuffer commands, VkCommandBufferUsageFlags usage) {
    const VkCommandBufferBeginInfo request{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = usage};
    return TINYC_VULKAN(vkBeginCommandBuffer, commands, &request);
  }

  tinyc_status openPrologue(VkCommandBuffer &commands) {
    commands = batches[nextFence()].prologue;
    if (std::exchange(isPrologueOpen, true))
      return TINYC_OK;
    return begin(commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
  }

  void barrier(VkCommandBuffer commands, Scope before, Scope after) const {
    const VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                 .srcAccessMask = before.writes,
                                 .dstAccessMask = after.reads | after.writes};
    vulkan.vkCmdPipelineBarrier(commands, before.stages, after.stages, 0, 1, &memory, 0, nullptr, 0,
                                nullptr);
  }

  /// No barrier here holds back copies, which is what lets them overlap.
  tinyc_status record(VkCommandBuffer commands, abi::List<abi::Launch> launches, uint64_t tables) {
    TINYC_TRY(abi::runInOrder(launches, 0, launches.count, [&](int64_t i) {
      if (!launches[i].isBeside)
        barrier(commands, i == 0 ? kernels | copies : kernels, kernels);
      return pipelines.dispatch(commands, launches[i], tables);
    }));
    barrier(commands, kernels, host);
    return TINYC_OK;
  }

  Instance vulkan{error};
  Buffer<Adapter> adapters;
  VkDevice device = nullptr;
  VkQueue queue = nullptr;
  Allocator allocator{vulkan};
  Kernels pipelines{vulkan, code};

  VkCommandPool pool = nullptr;
  Buffer<VkCommandBuffer> routines;
  Batch batches[fenceCount] = {};
  bool isPrologueOpen = false;
  VkCommandBuffer pendingRoutine = nullptr;
  HostReducer reducer{*this};
};

} // namespace
} // namespace tinyc::runtime::vulkan

extern "C" constinit const tinyc::abi::Backend tinyc_vulkan_backend =
    tinyc::runtime::gpuBackend<tinyc::runtime::vulkan::VulkanGpu>;
