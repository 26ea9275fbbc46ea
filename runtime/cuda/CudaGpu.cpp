// The `cuda` back end: a stream each for kernels, overlapping copies and all-reduces, and a graph
// per segment. It borrows the device's primary context, and leaves the caller's current one as it
// was.

#include "runtime/cuda/Communicator.h"
#include "runtime/gpu/DeviceSpace.h"
#include "runtime/gpu/GpuBackend.h"

#include <dlfcn.h>
#include <initializer_list>
#include <sched.h>

/// Calls the driver, and gives a status.
#define TINYC_CUDA(function, ...) check(driver.function(__VA_ARGS__), #function)

namespace tinyc::runtime::cuda {
namespace {

class CudaGpu final : public Gpu {
public:
  using Gpu::Gpu;

  /// Failures are ignored here: there is no one left to tell.
  void release() override {
    if (context) {
      inContext([&] {
        communicator.close();
        forEachMade(graphs, driver.cuGraphExecDestroy);
        forEachMade(modules, driver.cuModuleUnload);
        forEachMade(fences, driver.cuEventDestroy_v2);
        forEachMade(summed, driver.cuEventDestroy_v2);
        forEachMade(std::initializer_list{copied, filled}, driver.cuEventDestroy_v2);
        forEachMade(std::initializer_list{stream, copyStream, sumStream},
                    driver.cuStreamDestroy_v2);
        return TINYC_OK;
      });
      driver.cuDevicePrimaryCtxRelease_v2(ordinal);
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
    TINYC_TRY(loadDriver());
    int count = 0;
    if (const Result result = driver.cuInit(0); result != noDevice) {
      if (check(result, "cuInit"))
        return error.fail(TINYC_ERROR_UNSUPPORTED, "the NVIDIA driver does not start: %s",
                          error.message());
      TINYC_TRY(TINYC_CUDA(cuDeviceGetCount, &count));
    }
    if (count == 0)
      return error.fail(TINYC_ERROR_UNSUPPORTED, "the NVIDIA driver finds no GPU");
    if (!devices.resize(count))
      return error.outOfMemory();
    for (int i = 0; i < count; ++i)
      TINYC_TRY(describe(i, devices[i]));
    return TINYC_OK;
  }

  tinyc_status open(int64_t device) override {
    if (!modules.resize(code.modules.count) || !functions.resize(code.entryPoints.count) ||
        !graphs.resize(code.segmentCount))
      return error.outOfMemory();
    int64_t arch = 0;
    TINYC_TRY(TINYC_CUDA(cuDeviceGet, &ordinal, static_cast<int>(device)));
    TINYC_TRY(readArch(ordinal, arch));
    TINYC_TRY(TINYC_CUDA(cuDevicePrimaryCtxRetain, &context, ordinal));
    return inContext([&] {
      TINYC_TRY(TINYC_CUDA(cuStreamCreate, &stream, nonBlocking));
      TINYC_TRY(TINYC_CUDA(cuStreamCreate, &copyStream, nonBlocking));
      TINYC_TRY(TINYC_CUDA(cuEventCreate, &copied, withoutTiming));
      for (Event &fence : fences)
        TINYC_TRY(TINYC_CUDA(cuEventCreate, &fence, withoutTiming));
      // Some modules are only for the other way to train: alone, or on several ranks.
      for (int64_t i = 0; i < functions.size(); ++i) {
        const abi::EntryPoint &entry = code.entryPoints[i];
        if (!modules[entry.module])
          TINYC_TRY(load(code.modules[entry.module], arch, modules[entry.module]));
        TINYC_TRY(find(entry, functions[i]));
      }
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
      return error.fail(status, "cannot allocate %ld MiB: %s", mebibytes(bytes), error.message());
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
    return inContext([&] {
      GraphExec &graph = graphs[segment];
      if (!graph)
        TINYC_TRY(record(launches, tables, graph));
      return TINYC_CUDA(cuGraphLaunch, graph, stream);
    });
  }

  tinyc_status launch(const abi::Launch &launch, uint64_t tables) override {
    return inContext([&] { return enqueue(launch, tables); });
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
      while (communicator.isOpen() && driver.cuEventQuery(fences[fence]) == notReady) {
        TINYC_TRY(communicator.checkHealth());
        sched_yield();
      }
      return TINYC_CUDA(cuEventSynchronize, fences[fence]);
    });
  }

  tinyc_status check(Result result, const char *call) {
    if (result == success)
      return TINYC_OK;
    const char *name = nullptr, *meaning = nullptr;
    driver.cuGetErrorName(result, &name);
    driver.cuGetErrorString(result, &meaning);
    return error.fail(result == outOfMemory ? TINYC_ERROR_RESOURCES : TINYC_ERROR_DEVICE,
                      "%s gave error %d, %s: %s", call, result, name ? name : "unknown",
                      meaning ? meaning : "the driver has no description of it");
  }

  /// A session may move from thread to thread, and its host may use CUDA too.
  template <typename Work>
  tinyc_status inContext(Work work) {
    TINYC_TRY(TINYC_CUDA(cuCtxPushCurrent_v2, context));
    const tinyc_status status = work();
    Context popped = nullptr;
    const Result result = driver.cuCtxPopCurrent_v2(&popped);
    return status ? status : check(result, "cuCtxPopCurrent_v2");
  }

  template <typename Handles, typename Handle>
  static void forEachMade(const Handles &handles, Result (*call)(Handle)) {
    for (const Handle handle : handles)
      if (handle)
        call(handle);
  }

  /// The driver stays loaded for good, since it starts threads of its own.
  tinyc_status loadDriver() {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
      return error.fail(TINYC_ERROR_UNSUPPORTED,
                        "the model was compiled for CUDA, and there is no NVIDIA driver: %s",
                        dlerror());
    const char *missing = nullptr;
    const auto resolve = [&]<typename Call>(Call &function, const char *name) {
      function = reinterpret_cast<Call>(dlsym(library, name));
      missing = function ? missing : name;
    };
#define TINYC_RESOLVE(name, ...) resolve(driver.name, #name);
    TINYC_CUDA_FUNCTIONS(TINYC_RESOLVE)
#undef TINYC_RESOLVE

    if (driver.cuDriverGetVersion && driver.cuDriverGetVersion(&version) == success &&
        version < oldestVersion)
      return failAsTooOld("the model needs CUDA 11.4 or later");
    if (missing)
      return error.fail(TINYC_ERROR_UNSUPPORTED, "the NVIDIA driver has no %s; update it", missing);
    return TINYC_OK;
  }

  tinyc_status failAsTooOld(const char *reason) {
    return error.fail(TINYC_ERROR_UNSUPPORTED,
                      "the NVIDIA driver, which is for CUDA %d.%d, is too old: %s", version / 1000,
                      version % 1000 / 10, reason);
  }

  tinyc_status read(Ordinal device, int attribute, int64_t &value) {
    int narrow = 0;
    TINYC_TRY(TINYC_CUDA(cuDeviceGetAttribute, &narrow, attribute, device));
    value = narrow;
    return TINYC_OK;
  }

  tinyc_status readArch(Ordinal device, int64_t &arch) {
    int64_t major = 0, minor = 0;
    TINYC_TRY(read(device, capabilityMajor, major));
    TINYC_TRY(read(device, capabilityMinor, minor));
    arch = 10 * major + minor;
    return TINYC_OK;
  }

  tinyc_status describe(int number, tinyc_device &description) {
    Ordinal device = 0;
    size_t memory = 0;
    int64_t arch = 0, isIntegrated = 0, mode = 0;
    Limits limits{};
    limits.allocationBytes = allocationLimit;
    TINYC_TRY(TINYC_CUDA(cuDeviceGet, &device, number));
    TINYC_TRY(TINYC_CUDA(cuDeviceGetName, description.name, sizeof description.name - 1, device));
    TINYC_TRY(TINYC_CUDA(cuDeviceTotalMem_v2, &memory, device));
    TINYC_TRY(readArch(device, arch));
    TINYC_TRY(read(device, integrated, isIntegrated));
    TINYC_TRY(read(device, computeMode, mode));
    TINYC_TRY(read(device, maxSharedBytes, limits.sharedBytes));
    TINYC_TRY(read(device, maxThreadsPerBlock, limits.threads));
    for (int axis = 0; axis < 3; ++axis) {
      TINYC_TRY(read(device, maxBlockX + axis, limits.block[axis]));
      TINYC_TRY(read(device, maxGridX + axis, limits.grid[axis]));
    }
    description.kind = isIntegrated ? TINYC_INTEGRATED_GPU : TINYC_DISCRETE_GPU;
    description.memory_bytes = static_cast<int64_t>(memory);
    if (mode == prohibited)
      reject(description, "its compute mode is set to prohibited");
    else if (arch < program.archLevel)
      reject(description, "it is an sm_%ld, and the model was compiled for %s", arch,
             program.info->archs);
    else
      checkLimits(limits, description);
    return TINYC_OK;
  }

  /// A cubin runs on its own architecture and on later minor versions of it. If none loads, the
  /// driver compiles the PTX: drivers refuse a newer toolkit's cubin with all kinds of codes.
  tinyc_status load(const abi::Module &source, int64_t arch, Module &module) {
    char log[512] = "";
    const auto attempt = [&](const char *image) {
      log[0] = '\0';
      int options[] = {jitErrorLog, jitErrorLogBytes};
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      void *values[] = {log, reinterpret_cast<void *>(sizeof log - 1)};
      return driver.cuModuleLoadDataEx(&module, image, 2, options, values);
    };
    Result result = noBinaryForGpu;
    const auto isUnsuitable = [&] { return result != success && result != outOfMemory; };
    for (const abi::Cubin &cubin : source.cubins)
      if (isUnsuitable() && cubin.arch / 10 == arch / 10 && cubin.arch <= arch)
        result = attempt(cubin.code);
    if (isUnsuitable())
      result = attempt(source.code);
    if (result == unsupportedPtxVersion)
      return failAsTooOld("it cannot read the model's version of PTX");
    if (result == noPtxCompiler || result == ptxCompilerDisabled)
      return error.fail(TINYC_ERROR_UNSUPPORTED,
                        "the driver's PTX compiler is %s; compile the model with --arch sm_%ld "
                        "where ptxas is installed",
                        result == noPtxCompiler ? "missing" : "disabled", arch);
    if (const tinyc_status status = check(result, "cuModuleLoadDataEx"))
      return error.fail(status, "%s%s%s", error.message(), log[0] ? ": " : "", log);
    return TINYC_OK;
  }

  tinyc_status find(const abi::EntryPoint &entry, Function &function) {
    TINYC_TRY(TINYC_CUDA(cuModuleGetFunction, &function, modules[entry.module], entry.symbol));
    if (entry.sharedBytes == 0)
      return TINYC_OK;
    return TINYC_CUDA(cuFuncSetAttribute, function, maxDynamicSharedBytes,
                      static_cast<int>(entry.sharedBytes));
  }

  tinyc_status copyOn(Stream on, Place from, Place to, int64_t bytes) {
    if (const char *host = from.block->host)
      return TINYC_CUDA(cuMemcpyHtoDAsync_v2, to.address(), host + from.offset, bytes, on);
    if (char *host = to.block->host)
      return TINYC_CUDA(cuMemcpyDtoHAsync_v2, host + to.offset, from.address(), bytes, on);
    return TINYC_CUDA(cuMemcpyDtoDAsync_v2, to.address(), from.address(), bytes, on);
  }

  tinyc_status enqueue(const abi::Launch &launch, uint64_t tables) {
    const abi::EntryPoint &entry = code.entryPoints[launch.entryPoint];
    uint64_t table = tableOf(launch, tables);
    void *parameters[] = {&table};
    return TINYC_CUDA(cuLaunchKernel, functions[launch.entryPoint], launch.grid[0], launch.grid[1],
                      launch.grid[2], entry.block[0], entry.block[1], entry.block[2],
                      entry.sharedBytes, stream, parameters, nullptr);
  }

  tinyc_status record(abi::List<abi::Launch> launches, uint64_t tables, GraphExec &executable) {
    TINYC_TRY(TINYC_CUDA(cuStreamBeginCapture_v2, stream, captureThisThread));
    tinyc_status status = TINYC_OK;
    for (int64_t i = 0; i < launches.count && !status; ++i)
      status = enqueue(launches[i], tables);
    Graph graph = nullptr;
    const Result ended = driver.cuStreamEndCapture(stream, &graph);
    status = status ? status : check(ended, "cuStreamEndCapture");
    status = status ? status : TINYC_CUDA(cuGraphInstantiateWithFlags, &executable, graph, 0);
    const Result destroyed = graph ? driver.cuGraphDestroy(graph) : success;
    return status ? status : check(destroyed, "cuGraphDestroy");
  }

  Driver driver;
  int version = 0;
  Ordinal ordinal = 0;
  Context context = nullptr;
  Stream stream = nullptr, copyStream = nullptr, sumStream = nullptr;
  Event copied = nullptr, fences[fenceCount] = {};
  nccl::Communicator communicator{error};
  /// The ends of the kernels that fill the latest bucket, and of each bucket's all-reduce.
  Event filled = nullptr;
  Buffer<Event> summed;
  Buffer<Module> modules;
  Buffer<Function> functions;
  Buffer<GraphExec> graphs;
};

} // namespace
} // namespace tinyc::runtime::cuda

extern "C" constinit const tinyc::abi::Backend tinyc_cuda_backend =
    tinyc::runtime::gpuBackend<tinyc::runtime::cuda::CudaGpu>;
