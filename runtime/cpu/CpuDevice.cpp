// The device of the `cpu` target: an arena in host memory, and a pool of threads.

#include "runtime/Device.h"
#include "runtime/cpu/Arena.h"
#include "runtime/cpu/Threads.h"
#include "runtime/platform/Processor.h"
#include "runtime/support/Clock.h"

#ifdef __wasi__
#include "runtime/cpu/SerialPool.h"
using Pool = tinyc::runtime::SerialPool;
#else
#include "runtime/cpu/ThreadPool.h"
using Pool = tinyc::runtime::ThreadPool;
#endif

#include <algorithm>
#include <math.h>

namespace tinyc::runtime {
namespace {

class CpuDevice final : public Device {
public:
  CpuDevice(Ranks &ranks, Error &error) : ranks(ranks), error(error) {}

  tinyc_status open(const abi::Program &program, const tinyc_options &options) {
    int64_t threadCount = 0;
    TINYC_TRY(chooseThreads(*program.info, options, threadCount));
    const int64_t bytes = bytesFor(program, threadCount);
    if (options.arena)
      arena.borrow(options.arena, bytes);
    else
      TINYC_TRY(arena.map(bytes, error));
    hostBytes = static_cast<int64_t>(options.arena_bytes) - abi::alignment;
    frozen = program.frozen;
    TINYC_TRY(pool.start(threadCount, nullptr, arena.data(), 0, error));
    return switchTo(program);
  }

  bool canSwitch() const override { return true; }

  tinyc_status switchTo(const abi::Program &program) override {
    const int64_t bytes = bytesFor(program, pool.size());
    if (arena.isBorrowed() && bytes > hostBytes)
      return error.fail(TINYC_ERROR_ARGUMENT, "the arena is %jd bytes too small for this variant",
                        bytes - hostBytes);
    // Only growing, so that the table that kernels use stays whole whatever fails.
    if (!spaces.resize(std::max(spaces.size(), abi::FirstInput + program.info->input_count)))
      return error.outOfMemory();
    const tinyc_status status = !arena.isBorrowed() && bytes > arena.size()
                                    ? arena.grow(bytes, program.stateBytes, error)
                                    : TINYC_OK;
    current = status == TINYC_OK ? &program : current;
    char *workspace = arena.data() + current->stateBytes;
    spaces[abi::ControlBlock] = &controlBlock;
    spaces[abi::State] = arena.data();
    spaces[abi::Workspace] = workspace;
    spaces[abi::Constants] = const_cast<void *>(current->constants);
    spaces[abi::Frozen] = const_cast<char *>(frozen.items);
    pool.rebind(spaces.data(), workspace + current->workspaceBytes, current->scratchBytesPerThread);
    return status;
  }

  void release() override { destroy(this); }

  const char *name() const override { return nullptr; }
  int64_t threads() const override { return pool.size(); }
  int64_t depth() const override { return 1; }

  tinyc_status hold(tinyc_use, const tinyc_data *) override { return TINYC_OK; }
  tinyc_status connect() override { return TINYC_OK; }

  tinyc_status queue(const abi::Function &function, const abi::Control &control,
                     const void *const *inputs, double *seconds) override {
    bind(function, control, inputs);
    const abi::Exchange *next = function.exchanges.begin();
    TINYC_TRY(run(function, 0, function.commitPoint, next, seconds));
    const char *results = start(abi::Workspace);
    // These are means over the ranks, so all of them stop here, or none.
    if (findFault(function, results) ||
        (&function == current->step && !isfinite(scalarAt(results, function.loss[0]))))
      return ranks.waitForAll(error);
    return run(function, function.commitPoint, function.kernels.count, next, seconds);
  }

  tinyc_status collect(const abi::Function &, const char *&results) override {
    results = start(abi::Workspace);
    return TINYC_OK;
  }

  tinyc_status recover() override { return TINYC_OK; }

  tinyc_status view(abi::Space space, abi::Extent extent, const char *&bytes) override {
    bytes = start(space) + extent.offset;
    return TINYC_OK;
  }

  tinyc_status draft(abi::Space space, abi::Extent extent, char *&bytes) override {
    if (space == abi::Frozen && !frozenCopy.data()) {
      TINYC_TRY(frozenCopy.map(frozen.count, error));
      spaces[space] = memcpy(frozenCopy.data(), frozen.items, frozen.count);
      frozen.items = frozenCopy.data();
    }
    bytes = start(space) + extent.offset;
    return TINYC_OK;
  }

  tinyc_status publish(abi::Extent) override { return TINYC_OK; }

  tinyc_status copy(abi::Extent from, int64_t toOffset) override {
    memcpy(start(abi::State) + toOffset, start(abi::State) + from.offset, from.bytes);
    return TINYC_OK;
  }

  tinyc_status zero(abi::Extent extent) override {
    memset(start(abi::State) + extent.offset, 0, extent.bytes);
    return TINYC_OK;
  }

private:
  static int64_t bytesFor(const abi::Program &program, int64_t threads) {
    return program.stateBytes + program.workspaceBytes + threads * program.scratchBytesPerThread;
  }

  char *start(abi::Space space) const { return static_cast<char *>(spaces[space]); }

  void bind(const abi::Function &function, const abi::Control &control, const void *const *inputs) {
    controlBlock = control;
    // Storing even an equal pointer would take the table out of every worker's cache.
    for (const int64_t input : function.inputs)
      if (spaces[abi::FirstInput + input] != inputs[input])
        spaces[abi::FirstInput + input] = const_cast<void *>(inputs[input]);
  }

  /// `next` is the function's first exchange that has not been made.
  tinyc_status run(const abi::Function &function, int64_t first, int64_t last,
                   const abi::Exchange *&next, double *seconds) {
    const int64_t firstBucket = function.kernels.count;
    return abi::runInOrder(function.kernels, first, last, [&](int64_t i) {
      if (next != function.exchanges.begin() && ranks.isBusy()) {
        const Timer timer(seconds, firstBucket + next[-1].bucket);
        TINYC_TRY(ranks.advance(error));
      }
      for (; next != function.exchanges.end() && next->kernel == i; ++next) {
        const Timer timer(seconds, firstBucket + next->bucket);
        TINYC_TRY(make(*next, function.buckets[next->bucket]));
      }
      const Timer timer(seconds, i);
      pool.run(function.kernels[i].entry, function.kernels[i].tasks);
      return TINYC_OK;
    });
  }

  tinyc_status make(const abi::Exchange &exchange, const abi::Bucket &bucket) {
    if (exchange.action == abi::Exchange::Wait)
      return ranks.wait(exchange.bucket, error);
    char *workspace = start(abi::Workspace);
    return ranks.start(exchange.bucket, workspace + bucket.source, workspace + bucket.target,
                       bucket.bytes, error);
  }

  tinyc_status chooseThreads(const tinyc_info &info, const tinyc_options &options,
                             int64_t &threads) {
    TINYC_TRY(countThreads(options, ranks.collectives(), threads, error));
    if (!options.arena)
      return TINYC_OK;

    const auto needed = [&] {
      return static_cast<size_t>(info.arena_bytes + threads * info.arena_bytes_per_thread);
    };
    while (!options.threads && threads > 1 && needed() > options.arena_bytes)
      --threads;
    if (needed() > options.arena_bytes)
      return error.fail(TINYC_ERROR_ARGUMENT,
                        "the arena has %zu bytes, and the model needs %zu on %jd thread%s",
                        options.arena_bytes, needed(), threads, threads == 1 ? "" : "s");
    return TINYC_OK;
  }

  Ranks &ranks;
  Error &error;
  const abi::Program *current = nullptr;
  Arena arena;
  /// What a borrowed arena has room for.
  int64_t hostBytes = 0;
  /// The library's own bytes, until a host writes any of them.
  abi::List<char> frozen{};
  Arena frozenCopy;
  Buffer<void *> spaces;
  alignas(abi::alignment) abi::Control controlBlock{};
  Pool pool;
};

tinyc_status openCpu(const abi::Program &program, const tinyc_options &options, Ranks &ranks,
                     Device *&device, Error &error) {
  if (options.device)
    return error.fail(TINYC_ERROR_ARGUMENT, "the model was compiled for the CPU, so there is no "
                                            "device to choose");
  if (const int64_t level = processorLevel(); level < program.archLevel)
    return error.fail(TINYC_ERROR_UNSUPPORTED,
                      "the model '%s' was compiled for %s, and this processor has only the "
                      "instructions of %s; compile it with --arch %s",
                      program.info->name, abi::nameOfLevel(program.archLevel),
                      abi::nameOfLevel(level), abi::nameOfLevel(level));
  if (!canRun(program.archLevel))
    return error.fail(TINYC_ERROR_UNSUPPORTED,
                      "the model '%s' was compiled for AMX, which Linux refuses to this process, "
                      "as it does if a signal stack is too small; compile it with --arch %s,%s",
                      program.info->name, abi::nameOfLevel(abi::X86Amx),
                      abi::nameOfLevel(abi::X86Bf16));
  auto *cpu = create<CpuDevice>(ranks, error);
  if (!cpu)
    return error.outOfMemory();
  device = cpu;
  return cpu->open(program, options);
}

} // namespace
} // namespace tinyc::runtime

extern "C" constinit const tinyc::abi::Backend tinyc_cpu_backend = {
    .open = tinyc::runtime::openCpu, .list = [](auto &...) { return TINYC_OK; }};
