// The device of the GPU targets. A call costs the host one submission: the control block is sent
// only when it differs from what the last call left there, and results come back through the log.

#include "runtime/cpu/Threads.h"
#include "runtime/gpu/Feeder.h"
#include "runtime/gpu/GpuBackend.h"
#include "runtime/gpu/Selection.h"
#include "runtime/gpu/Spaces.h"
#include "runtime/support/Clock.h"

#include <algorithm>

namespace tinyc::runtime {
namespace {

/// Enough to hide the host's latency, and few enough that a run stops soon when it is asked to.
constexpr int64_t deepestQueue = 4;

class GpuDevice final : public Device {
public:
  GpuDevice(Gpu &gpu, const abi::Program &program, Ranks &ranks, Error &error)
      : gpu(gpu), program(program), ranks(ranks), error(error), log(gpu), staging(gpu),
        spaces(gpu, staging, program), feeder(gpu, staging, program) {}

  tinyc_status open(const tinyc_options &options) {
    TINYC_TRY(countThreads(options, ranks.collectives(), hostThreads, error));
    return guarded([&] {
      TINYC_TRY(openChosenDevice(gpu, options.device, ranks.collectives().local_rank, description));
      phase = Phase::Preparing;
      TINYC_TRY(allocate());
      TINYC_TRY(spaces.initialize());
      TINYC_TRY(resetControl());
      phase = Phase::Ready;
      return TINYC_OK;
    });
  }

  void release() override {
    Gpu &driver = gpu;
    if (phase != Phase::Closed)
      driver.finish(/*hasFailed=*/breakdown || ranks.isCutOff());
    destroy(this);
    driver.release();
  }

  const char *name() const override { return description.name; }
  int64_t threads() const override { return hostThreads; }
  int64_t depth() const override { return queueDepth; }

  tinyc_status hold(tinyc_use use, const tinyc_data *data) override {
    return guarded([&] { return feeder.hold(use, data); });
  }

  tinyc_status connect() override {
    const tinyc_status status = isConnected || breakdown ? breakdown : gpu.connect(ranks);
    if (status == TINYC_ERROR_UNSUPPORTED || status == TINYC_ERROR_RANKS)
      return error.fail(status, "%s", gpu.error.message());
    isConnected = true;
    return guarded([&] { return status; });
  }

  tinyc_status queue(const abi::Function &function, const abi::Control &control,
                     const void *const *inputs, double *seconds) override {
    return guarded([&] {
      const abi::Routine &routine = *function.routine;
      abi::Control placed = control;
      const Block *blocks = nullptr;
      TINYC_TRY(feeder.provide(function, placed, inputs, blocks));
      TINYC_TRY(spaces.pointAtInputs(routine, blocks));
      if (placed != expected.control) {
        expected.control = placed;
        TINYC_TRY(staging.upload(&placed, spaces.control(), sizeof placed));
      }

      TINYC_TRY(run(function, seconds));
      Call &call = calls[queued++ % deepestQueue];
      call.logged = std::exchange(expected.logged, expected.logged + routine.logged);
      expected.control.step += &function == (program.update ? program.update : program.step);
      TINYC_TRY(gpu.mark(call.ticket));
      return feeder.afterStart(function, control, inputs, call.ticket);
    });
  }

  tinyc_status collect(const abi::Function &function, const char *&results) override {
    return guarded([&] {
      const Call &call = calls[collected++ % deepestQueue];
      TINYC_TRY(gpu.wait(call.ticket));
      const auto *values = reinterpret_cast<const float *>(log.host());
      for (int64_t i = 0; i < function.routine->logged; ++i)
        scalars[i] = values[(call.logged + i) % abi::logCapacity];
      results = reinterpret_cast<const char *>(scalars.data());
      return TINYC_OK;
    });
  }

  tinyc_status recover() override {
    collected = queued;
    return guarded([&] { return resetControl(); });
  }

  tinyc_status view(abi::Space space, abi::Extent extent, const char *&bytes) override {
    if (!mirror.resize(extent.bytes))
      return error.outOfMemory();
    bytes = mirror.data();
    const Place place = (space == abi::State ? spaces.state : spaces.workspace).find(extent.offset);
    return guarded([&] { return staging.download(place, mirror.data(), extent.bytes); });
  }

  tinyc_status draft(abi::Space, abi::Extent extent, char *&bytes) override {
    mirror.truncate(0);
    if (!mirror.resize(extent.bytes))
      return error.outOfMemory();
    bytes = mirror.data();
    return TINYC_OK;
  }

  tinyc_status publish(abi::Extent extent) override {
    return guarded([&] {
      return staging.upload(mirror.data(), spaces.state.find(extent.offset), extent.bytes);
    });
  }

  tinyc_status copy(abi::Extent from, int64_t toOffset) override {
    return guarded([&] {
      return gpu.copy(spaces.state.find(from.offset), spaces.state.find(toOffset), from.bytes,
                      Gpu::Order::InTurn);
    });
  }

  tinyc_status zero(abi::Extent extent) override {
    return guarded(
        [&] { return gpu.zero(spaces.state.find(extent.offset), alignUp(extent.bytes)); });
  }

private:
  enum class Phase : uint8_t { Closed, Preparing, Ready };

  struct Call {
    Gpu::Ticket ticket;
    /// Where its results start in the log.
    int64_t logged;
  };

  /// Once the driver has failed, nothing is known of the state, so all later work fails alike.
  template <typename Work>
  tinyc_status guarded(Work work) {
    if (!breakdown)
      breakdown = work();
    // Whatever the cause, the status must say that the session is lost, and other ranks may wait.
    if (breakdown && breakdown != TINYC_ERROR_COLLECTIVES && phase == Phase::Ready)
      breakdown = TINYC_ERROR_DEVICE;
    if (breakdown && phase != Phase::Closed)
      return error.fail(breakdown, "device %jd (%s): %s", description.number, description.name,
                        gpu.error.message());
    return breakdown ? error.fail(breakdown, "%s", gpu.error.message()) : TINYC_OK;
  }

  tinyc_status allocate() {
    int64_t mostLogged = 1;
    for (const abi::Function *function : program.gpu->functions)
      mostLogged = std::max(mostLogged, function->routine->logged);
    queueDepth = std::clamp<int64_t>(abi::logCapacity / mostLogged, 1, deepestQueue);
    if (!scalars.resize(mostLogged))
      return gpu.error.outOfMemory();
    TINYC_TRY(spaces.allocate(feeder.slotBytes()));
    TINYC_TRY(log.allocate(abi::logCapacity * sizeof(float), Gpu::Memory::Host));
    TINYC_TRY(staging.open());
    return feeder.open();
  }

  tinyc_status resetControl() {
    expected.log = log.at(0).address();
    return staging.upload(&expected, spaces.control(), sizeof expected);
  }

  /// With `seconds`, each kernel and each exchange runs by itself, by the host's clock.
  tinyc_status run(const abi::Function &function, double *seconds) {
    const abi::Routine &routine = *function.routine;
    if (seconds)
      TINYC_TRY(gpu.drain());
    int64_t segment = routine.firstSegment, first = 0;
    for (const abi::Exchange &exchange : function.exchanges) {
      TINYC_TRY(runSegment(routine, segment++, first, exchange.kernel, seconds));
      first = exchange.kernel;
      const Timer timer(seconds, routine.launches.count + exchange.bucket);
      TINYC_TRY(gpu.exchange(exchange, function.buckets[exchange.bucket], spaces.workspace));
      if (seconds)
        TINYC_TRY(gpu.drain());
    }
    return runSegment(routine, segment, first, routine.launches.count, seconds);
  }

  tinyc_status runSegment(const abi::Routine &routine, int64_t segment, int64_t first, int64_t end,
                          double *seconds) {
    if (!seconds && first < end)
      return gpu.run(segment, {&routine.launches[first], end - first}, spaces.tables());
    return abi::runInOrder(routine.launches, first, end, [&](int64_t i) {
      const Timer timer(seconds, i);
      TINYC_TRY(gpu.launch(routine.launches[i], spaces.tables()));
      return gpu.drain();
    });
  }

  Gpu &gpu;
  const abi::Program &program;
  Ranks &ranks;
  Error &error;
  tinyc_device description{};
  int64_t hostThreads = 1;
  Phase phase = Phase::Closed;
  bool isConnected = false;
  tinyc_status breakdown = TINYC_OK;

  OwnedBlock log;
  Staging staging;
  Spaces spaces;
  Feeder feeder;

  /// What the control block will hold once the queued calls have succeeded.
  abi::GpuControl expected{};

  Call calls[deepestQueue] = {};
  int64_t queueDepth = 1, queued = 0, collected = 0;
  Buffer<float> scalars;
  Buffer<char> mirror;
};

} // namespace

tinyc_status openGpu(Gpu *gpu, const abi::Program &program, const tinyc_options &options,
                     Ranks &ranks, Device *&device, Error &error) {
  auto *opened = gpu ? create<GpuDevice>(*gpu, program, ranks, error) : nullptr;
  if (!opened) {
    if (gpu)
      gpu->release();
    return error.outOfMemory();
  }
  device = opened;
  return opened->open(options);
}

tinyc_status listGpus(Gpu *gpu, Buffer<tinyc_device> &devices, Error &error) {
  if (!gpu)
    return error.outOfMemory();
  const tinyc_status status = findDevices(*gpu, devices);
  error = gpu->error;
  gpu->release();
  return status;
}

} // namespace tinyc::runtime
