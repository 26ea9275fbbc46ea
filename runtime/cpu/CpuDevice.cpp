// The device of the `cpu` target: an arena in host memory, and a pool of threads.

#include "runtime/Device.h"
#include "runtime/cpu/Arena.h"
#include "runtime/cpu/Processor.h"
#include "runtime/cpu/ThreadPool.h"
#include "runtime/support/Buffer.h"
#include "runtime/support/Clock.h"

namespace tinyc::runtime {
namespace {

constexpr int64_t maxThreads = 4096;

class CpuDevice final : public Device {
public:
  tinyc_status open(const abi::Program &program, const tinyc_options &options, Error &error) {
    int64_t threadCount = 0;
    TINYC_TRY(chooseThreads(*program.info, options, threadCount, error));
    const int64_t sharedBytes = program.stateBytes + program.workspaceBytes;
    const int64_t bytes = sharedBytes + threadCount * program.scratchBytesPerThread;
    if (options.arena)
      arena.borrow(options.arena, bytes);
    else
      TINYC_TRY(arena.map(bytes, error));

    if (!spaces.resize(abi::FirstInput + program.info->input_count))
      return error.outOfMemory();
    spaces[abi::ControlBlock] = &controlBlock;
    spaces[abi::State] = arena.data();
    spaces[abi::Workspace] = arena.data() + program.stateBytes;
    spaces[abi::Constants] = const_cast<void *>(program.constants);
    return pool.start(threadCount, spaces.data(), arena.data() + sharedBytes,
                      program.scratchBytesPerThread, error);
  }

  void release() override { destroy(this); }

  int64_t threads() const override { return pool.size(); }

  void bind(const abi::Function &function, const abi::Control &control,
            const void *const *inputs) override {
    controlBlock = control;
    // Storing even an equal pointer would take the table out of every worker's cache.
    for (const int64_t input : function.inputs)
      if (spaces[abi::FirstInput + input] != inputs[input])
        spaces[abi::FirstInput + input] = const_cast<void *>(inputs[input]);
  }

  void run(const abi::Function &function, int64_t first, int64_t last, double *seconds) override {
    for (int64_t i = first; i < last; ++i) {
      const int64_t start = seconds ? nanoseconds() : 0;
      pool.run(function.kernels[i].entry, function.kernels[i].tasks);
      if (seconds)
        seconds[i] += millisecondsSince(start) * 1e-3;
    }
  }

  const char *view(abi::Space space, abi::Extent extent) override {
    return static_cast<const char *>(spaces[space]) + extent.offset;
  }

  char *edit(abi::Extent extent) override { return arena.data() + extent.offset; }

  void copy(abi::Extent from, int64_t toOffset) override {
    memcpy(arena.data() + toOffset, arena.data() + from.offset, from.bytes);
  }

private:
  static tinyc_status chooseThreads(const tinyc_info &info, const tinyc_options &options,
                                    int64_t &threads, Error &error) {
    if (options.threads < 0 || options.threads > maxThreads)
      return error.fail(TINYC_ERROR_ARGUMENT, "the number of threads must be 1 to %ld, not %ld",
                        maxThreads, options.threads);
    threads = options.threads ? options.threads : availableCores();
    if (!options.arena)
      return TINYC_OK;

    const auto needed = [&] {
      return static_cast<size_t>(info.arena_bytes + threads * info.arena_bytes_per_thread);
    };
    while (!options.threads && threads > 1 && needed() > options.arena_bytes)
      --threads;
    if (needed() > options.arena_bytes)
      return error.fail(TINYC_ERROR_ARGUMENT,
                        "the arena has %zu bytes, and the model needs %zu on %ld thread%s",
                        options.arena_bytes, needed(), threads, threads == 1 ? "" : "s");
    return TINYC_OK;
  }

  Arena arena;
  Buffer<void *> spaces;
  alignas(abi::alignment) abi::Control controlBlock{};
  ThreadPool pool;
};

const char *describeLevel(int64_t level) {
  constexpr const char *names[] = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};
  return names[level - 1];
}

} // namespace

const abi::Program &chooseProgram(const abi::Library &library) {
  const int64_t level = processorLevel();
  for (const abi::Program &program : library.programs)
    if (program.archLevel <= level)
      return program;
  return library.programs[library.programs.count - 1];
}

tinyc_status openDevice(const abi::Program &program, const tinyc_options &options, Device *&device,
                        Error &error) {
  if (const int64_t level = processorLevel(); level < program.archLevel)
    return error.fail(TINYC_ERROR_UNSUPPORTED,
                      "the model '%s' was compiled for %s, and this processor has only the "
                      "instructions of %s; compile it with --arch %s",
                      program.info->name, describeLevel(program.archLevel), describeLevel(level),
                      describeLevel(level));
  auto *cpu = create<CpuDevice>();
  if (!cpu)
    return error.outOfMemory();
  device = cpu;
  return cpu->open(program, options, error);
}

} // namespace tinyc::runtime
