// The `cuda` back end: a stream each for kernels, overlapping copies and all-reduces. It borrows
// the device's primary context, and leaves the caller's current one as it was.

#include "runtime/cuda/Adapter.h"
#include "runtime/cuda/Communicator.h"
#include "runtime/cuda/Kernels.h"
#include "runtime/gpu/DeviceSpace.h"
#include "runtime/gpu/GpuBackend.h"

#include <initializer_list>

namespace tinyc::runtime::cuda {
namespace {

class CudaGpu final : public Gpu {
public:
  using Gpu::Gpu;

  void release() override {
    if (context) {
      inContext([&] {
        communicator.close();
        kernels.unload();
        forEachMade(fences, driver.cuEventDestroy_v2);
        forEachMade(summed, driver.cuEventDestroy_v2);
        forEachMade(std::initializer_list{copied, filled}, driver.cuEventDestroy_v2);
        forEachMade(std::initializer_list{stream, copyStream, sumStream},
                    driver.cuStreamDestroy_v2);
        return TINYC_OK;
      });
      driver.cuDevicePrimaryCtxRelease_v2(adapter->ordinal);
    }
    destroy(this);
  }

  void finish(bool hasFailed) override {
    inContext([&] {
      if (hasFailed)
        communicator.abort();
      forEachMade(std::initializer_list{copyStream, sumStream, stream}, driver.cuStreamSynchronize);
      return TINYC_OK;
    });
  }

  tinyc_status survey(Buffer<tinyc_device> &devices) override {
    int count = 0;
    TINYC_TRY(driver.open(count));
    if (!devices.resize(count) || !adapters.resize(count))
      return error.outOfMemory();
    for (int i = 0; i < count; ++i) {
      TINYC_TRY(adapters[i].survey(driver, i, program, devices[i]));
      if (!devices[i].problem[0])
        checkLimits(adapters[i].limits, devices[i]);
    }
    return TINYC_OK;
  }

  tinyc_status open(int64_t number) override {
    adapter = &adapters[number];
    TINYC_TRY(TINYC_CUDA(cuDevicePrimaryCtxRetain, &context, adapter->ordinal));
    return inContext([&] {
      TINYC_TRY(TINYC_CUDA(cuStreamCreate, &stream, nonBlocking));
      TINYC_TRY(TINYC_CUDA(cuStreamCreate, &copyStream, nonBlocking));
      TINYC_TRY(TINYC_CUDA(cuEventCreate, &copied, withoutTiming));
      for (Event &fence : fences)
        TINYC_TRY(TINYC_CUDA(cuEventCreate, &fence, withoutTiming));
      TINYC_TRY(kernels.load(adapter->arch));
      return prepareForBuckets();
    });
  }

  tinyc_status countFreeBytes(int64_t &bytes) override {
    size_t available = 0, total = 0;
    TINYC_TRY(inContext([&] { return TINYC_CUDA(cuMemGetInfo_v2, &available, &total); }));
    bytes = static_cast<int64_t>(available);
    return TINYC_OK;
  }

  tinyc_status allocate(int64_t bytes, Memory memory, Block &block) override {
    Address address = 0;
    const tinyc_status status = inContext([&] {
      if (memory == Memory::Device)
        return TINYC_CUDA(cuMemAlloc_v2, &address, bytes);
      void *host = nullptr;
      TINYC_TRY(TINYC_CUDA(cuMemHostAlloc, &host, bytes, mapToDevice));
      block.host = static_cast<char *>(host);
      return TINYC_CUDA(cuMemHostGetDevicePointer_v2, &address, host, 0);
    });
    block.address = address;
    block.bytes = bytes;
    if (status == TINYC_ERROR_RESOURCES)
      return error.fail(status, "cannot allocate %jd MiB: %s", mebibytes(bytes), error.message());
    return status;
  }

  void deallocate(Block &block) override {
    if ((block.host || block.address) && driver.cuCtxPushCurrent_v2(context) == success) {
      block.host ? driver.cuMemFreeHost(block.host) : driver.cuMemFree_v2(block.address);
      Context popped = nullptr;
      driver.cuCtxPopCurrent_v2(&popped);
    }
    block = {};
  }

  tinyc_status copy(Place from, Place to, int64_t bytes, Order order) override {
    return inContext([&] {
      if (order == Order::InTurn)
        return copyOn(stream, from, to, bytes);
      TINYC_TRY(copyOn(copyStream, from, to, bytes));
      TINYC_TRY(TINYC_CUDA(cuEventRecord, copied, copyStream));
      return TINYC_CUDA(cuStreamWaitEvent, stream, copied, 0);
    });
  }

  tinyc_status zero(Place place, int64_t bytes) override {
    return inContext(
        [&] { return TINYC_CUDA(cuMemsetD8Async, place.address(), 0, bytes, stream); });
  }

  tinyc_status run(int64_t segment, abi::List<abi::Launch> launches, uint64_t tables) override {
    return inContext([&] { return kernels.run(segment, launches, tables, stream); });
  }

  tinyc_status launch(const abi::Launch &launch, uint64_t tables) override {
    return inContext([&] { return kernels.launch(launch, tables, stream); });
  }

  tinyc_status connect(Ranks &ranks) override {
    return inContext([&] { return communicator.open(ranks); });
  }

  /// Allocations have no limit here, so the workspace is in one piece.
  tinyc_status exchange(const abi::Exchange &exchange, const abi::Bucket &bucket,
                        const DeviceSpace &workspace) override {
    return inContext([&] {
      if (exchange.action == abi::Exchange::Wait)
        return TINYC_CUDA(cuStreamWaitEvent, stream, summed[exchange.bucket], 0);
      TINYC_TRY(TINYC_CUDA(cuEventRecord, filled, stream));
      TINYC_TRY(TINYC_CUDA(cuStreamWaitEvent, sumStream, filled, 0));
      TINYC_TRY(communicator.sumFloats(workspace.find(bucket.source).address(),
                                       workspace.find(bucket.target).address(), bucket.bytes,
                                       sumStream));
      return TINYC_CUDA(cuEventRecord, summed[exchange.bucket], sumStream);
    });
  }

private:
  tinyc_status prepareForBuckets() {
    for (const abi::Function *function : code.functions)
      if (function->buckets.count > summed.size() && !summed.resize(function->buckets.count))
        return error.outOfMemory();
    if (summed.size() == 0)
      return TINYC_OK;
    for (Event &event : summed)
      TINYC_TRY(TINYC_CUDA(cuEventCreate, &event, withoutTiming));
    TINYC_TRY(TINYC_CUDA(cuEventCreate, &filled, withoutTiming));
    return TINYC_CUDA(cuStreamCreate, &sumStream, nonBlocking);
  }

  tinyc_status signal(int64_t fence) override {
    return inContext([&] { return TINYC_CUDA(cuEventRecord, fences[fence], stream); });
  }

  tinyc_status await(int64_t fence) override {
    return inContext([&] {
      for (int64_t polls = 0;
           communicator.isOpen() && driver.cuEventQuery(fences[fence]) == notReady; ++polls)
        TINYC_TRY(communicator.watch(polls));
      return TINYC_CUDA(cuEventSynchronize, fences[fence]);
    });
  }

  /// A session may move from thread to thread, and its host may use CUDA too.
  template <typename Work>
  tinyc_status inContext(Work work) {
    TINYC_TRY(TINYC_CUDA(cuCtxPushCurrent_v2, context));
    const tinyc_status status = work();
    Context popped = nullptr;
    const Result result = driver.cuCtxPopCurrent_v2(&popped);
    return status ? status : driver.check(result, "cuCtxPopCurrent_v2");
  }

  tinyc_status copyOn(Stream on, Place from, Place to, int64_t bytes) {
    if (const char *host = from.block->host)
      return TINYC_CUDA(cuMemcpyHtoDAsync_v2, to.address(), host + from.offset, bytes, on);
    if (char *host = to.block->host)
      return TINYC_CUDA(cuMemcpyDtoHAsync_v2, host + to.offset, from.address(), bytes, on);
    return TINYC_CUDA(cuMemcpyDtoDAsync_v2, to.address(), from.address(), bytes, on);
  }

  Instance driver{error};
  Buffer<Adapter> adapters;
  const Adapter *adapter = nullptr;
  Context context = nullptr;
  Kernels kernels{driver, code};
  Stream stream = nullptr, copyStream = nullptr, sumStream = nullptr;
  Event copied = nullptr, fences[fenceCount] = {};
  nccl::Communicator communicator{error};
  /// The ends of the kernels that fill the latest bucket, and of each bucket's all-reduce.
  Event filled = nullptr;
  Buffer<Event> summed;
};

} // namespace
} // namespace tinyc::runtime::cuda

extern "C" constinit const tinyc::abi::Backend tinyc_cuda_backend =
    tinyc::runtime::gpuBackend<tinyc::runtime::cuda::CudaGpu>;
