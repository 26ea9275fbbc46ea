// The device of the GPU targets. A call costs the host one submission: the control block is sent
// only when it differs from what the last call left there, and results come back through the log.

#include "runtime/cpu/Processor.h"
#include "runtime/gpu/DeviceSpace.h"
#include "runtime/gpu/Feeder.h"
#include "runtime/gpu/GpuBackend.h"
#include "runtime/gpu/Selection.h"
#include "runtime/support/Clock.h"

#include <algorithm>

namespace tinyc::runtime {
namespace {

/// Enough to hide the host's latency, and few enough that a run stops soon when it is asked to.
constexpr int64_t deepestQueue = 4;
/// The arguments' addresses follow the control block.
constexpr int64_t tablesOffset = alignUp(sizeof(abi::GpuControl));

class GpuDevice final : public Device {
public:
  GpuDevice(Gpu &gpu, const abi::Program &program, Ranks &ranks, Error &error)
      : gpu(gpu), program(program), code(*program.gpu), ranks(ranks), error(error), state(gpu),
        workspace(gpu), constants(gpu), header(gpu), log(gpu), staging(gpu),
        feeder(gpu, staging, program) {}

  tinyc_status open(const tinyc_options &options) {
    TINYC_TRY(countThreads(options, ranks.collectives(), hostThreads, error));
    return guarded([&] {
      TINYC_TRY(openChosenDevice(gpu, options.device, ranks.collectives().local_rank, description));
      isOpen = true;
      TINYC_TRY(allocate());
      TINYC_TRY(state.zero());
      TINYC_TRY(uploadConstants());
      TINYC_TRY(uploadTables());
      return resetControl();
    });
  }

  void release() override {
    Gpu &driver = gpu;
    if (isOpen)
      driver.finish(/*hasFailed=*/breakdown != TINYC_OK);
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
      abi::Control placed = control;
      const Block *blocks = nullptr;
      TINYC_TRY(feeder.provide(function, placed, inputs, blocks));
      TINYC_TRY(pointAtInputs(function, blocks));
      if (placed != expected.control) {
        expected.control = placed;
        TINYC_TRY(staging.upload(&placed, header.at(0), sizeof placed));
      }

      TINYC_TRY(run(function, seconds));
      const abi::Routine &routine = *function.routine;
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
    const Place place = (space == abi::State ? state : workspace).find(extent.offset);
    return guarded([&] { return staging.download(place, mirror.data(), extent.bytes); });
  }

  tinyc_status draft(abi::Extent extent, char *&bytes) override {
    mirror.truncate(0);
    if (!mirror.resize(extent.bytes))
      return error.outOfMemory();
    bytes = mirror.data();
    return TINYC_OK;
  }

  tinyc_status publish(abi::Extent extent) override {
    return guarded(
        [&] { return staging.upload(mirror.data(), state.find(extent.offset), extent.bytes); });
  }

  tinyc_status copy(abi::Extent from, int64_t toOffset) override {
    return guarded([&] {
      return gpu.copy(state.find(from.offset), state.find(toOffset), from.bytes,
                      Gpu::Order::InTurn);
    });
  }

  tinyc_status zero(abi::Extent extent) override {
    return guarded([&] { return gpu.zero(state.find(extent.offset), alignUp(extent.bytes)); });
  }

private:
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
    // This is how a host learns that other ranks may be waiting for this one.
    if (breakdown == TINYC_ERROR_RESOURCES && isConnected)
      breakdown = TINYC_ERROR_DEVICE;
    if (breakdown && isOpen)
      return error.fail(breakdown, "device %ld (%s): %s", description.number, description.name,
                        gpu.error.message());
    return breakdown ? error.fail(breakdown, "%s", gpu.error.message()) : TINYC_OK;
  }

  bool plan(abi::Space space, DeviceSpace &memory) const {
    Buffer<abi::Extent> tensors;
    bool complete = true;
    for (const abi::Argument &argument : code.arguments)
      if (argument.space == space)
        complete &= tensors.push(argument.extent);
    if (space == abi::State)
      for (const abi::Placement &placement : program.placements)
        complete &= tensors.push(placement.extent) &&
                    (!placement.backupOffset ||
                     tensors.push({placement.backupOffset, placement.extent.bytes}));
    return complete && memory.plan(tensors);
  }

  tinyc_status allocate() {
    int64_t mostLogged = 1;
    for (const abi::Function *function : code.functions)
      mostLogged = std::max(mostLogged, function->routine->logged);
    queueDepth = std::clamp<int64_t>(abi::logCapacity / mostLogged, 1, deepestQueue);
    if (!scalars.resize(mostLogged) || !addresses.resize(code.arguments.count) ||
        !plan(abi::State, state) || !plan(abi::Workspace, workspace) ||
        !plan(abi::Constants, constants))
      return gpu.error.outOfMemory();

    const int64_t headerBytes = alignUp(tablesOffset + code.arguments.count * int64_t{8});
    const int64_t needed =
        state.bytes() + workspace.bytes() + constants.bytes() + feeder.slotBytes() + headerBytes;
    int64_t available = 0;
    TINYC_TRY(gpu.countFreeBytes(available));
    if (needed > available)
      return gpu.error.fail(TINYC_ERROR_RESOURCES,
                            "the model needs %ld MiB of device memory, and %ld MiB are free; "
                            "compile it with a smaller batch",
                            mebibytes(needed), available >> 20);
    for (DeviceSpace *space : {&state, &workspace, &constants})
      TINYC_TRY(space->allocate());
    TINYC_TRY(header.allocate(headerBytes, Gpu::Memory::Device));
    TINYC_TRY(log.allocate(abi::logCapacity * sizeof(float), Gpu::Memory::Host));
    TINYC_TRY(staging.open());
    return feeder.open();
  }

  tinyc_status uploadConstants() {
    Buffer<int64_t> sent;
    for (const auto &[space, extent] : code.arguments) {
      if (space != abi::Constants ||
          std::find(sent.begin(), sent.end(), extent.offset) != sent.end())
        continue;
      if (!sent.push(extent.offset))
        return gpu.error.outOfMemory();
      TINYC_TRY(staging.upload(static_cast<const char *>(program.constants) + extent.offset,
                               constants.find(extent.offset), extent.bytes));
    }
    return TINYC_OK;
  }

  uint64_t tables() const { return header.at(tablesOffset).address(); }

  tinyc_status uploadAddresses(int64_t first, int64_t count) {
    return staging.upload(&addresses[first], header.at(tablesOffset + first * 8), count * 8);
  }

  tinyc_status uploadTables() {
    const DeviceSpace *spaces[] = {nullptr, &state, &workspace, &constants};
    for (int64_t i = 0; i < addresses.size(); ++i) {
      const auto &[space, extent] = code.arguments[i];
      if (space == abi::ControlBlock)
        addresses[i] = header.at(0).address();
      else if (space < abi::FirstInput)
        addresses[i] = spaces[space]->find(extent.offset).address();
    }
    return uploadAddresses(0, addresses.size());
  }

  /// Sends the part of the function's tables that changes, which as a rule is none.
  tinyc_status pointAtInputs(const abi::Function &function, const Block *blocks) {
    const abi::Routine &routine = *function.routine;
    int64_t first = addresses.size(), end = 0;
    for (int64_t i = routine.firstArgument; i < routine.firstArgument + routine.argumentCount;
         ++i) {
      const int64_t input = code.arguments[i].space - abi::FirstInput;
      if (input < 0 || addresses[i] == blocks[input].address)
        continue;
      addresses[i] = blocks[input].address;
      first = std::min(first, i);
      end = i + 1;
    }
    return end ? uploadAddresses(first, end - first) : TINYC_OK;
  }

  tinyc_status resetControl() {
    expected.log = log.at(0).address();
    return staging.upload(&expected, header.at(0), sizeof expected);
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
      TINYC_TRY(gpu.exchange(exchange, function.buckets[exchange.bucket], workspace));
      if (seconds)
        TINYC_TRY(gpu.drain());
    }
    return runSegment(routine, segment, first, routine.launches.count, seconds);
  }

  tinyc_status runSegment(const abi::Routine &routine, int64_t segment, int64_t first, int64_t end,
                          double *seconds) {
    if (!seconds && first < end)
      return gpu.run(segment, {&routine.launches[first], end - first}, tables());
    for (int64_t i = first; i < end; ++i) {
      const Timer timer(seconds, i);
      TINYC_TRY(gpu.launch(routine.launches[i], tables()));
      TINYC_TRY(gpu.drain());
    }
    return TINYC_OK;
  }

  Gpu &gpu;
  const abi::Program &program;
  const abi::GpuProgram &code;
  Ranks &ranks;
  Error &error;
  tinyc_device description{};
  int64_t hostThreads = 1;
  bool isOpen = false, isConnected = false;
  tinyc_status breakdown = TINYC_OK;

  DeviceSpace state, workspace, constants;
  OwnedBlock header, log;
  Staging staging;
  Feeder feeder;

  /// What the header will hold once the queued calls have succeeded.
  abi::GpuControl expected{};
  Buffer<uint64_t> addresses;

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
