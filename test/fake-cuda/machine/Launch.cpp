#include "machine/Launch.h"

#include "Failure.h"
#include "Settings.h"
#include "machine/Scheduler.h"

#include <algorithm>
#include <xmmintrin.h>

namespace fake_cuda {
namespace {

Dim3 coordinates(uint64_t index, const Dim3 &size) {
  uint64_t row = index / size[0];
  return {uint32_t(index % size[0]), uint32_t(row % size[1]), uint32_t(row / size[1])};
}

uint64_t volume(const Dim3 &size) { return uint64_t{size[0]} * size[1] * size[2]; }

std::string describe(const Dim3 &at) { return concat('(', at[0], ", ", at[1], ", ", at[2], ')'); }

/// Kernels round to nearest and keep subnormals, whatever the host program has chosen.
class DefaultFloatMode {
public:
  DefaultFloatMode() { _mm_setcsr(_MM_MASK_MASK); }
  ~DefaultFloatMode() { _mm_setcsr(saved); }

private:
  unsigned saved = _mm_getcsr();
};

class Grid {
public:
  Grid(const Launch &launch, const Memory &memory)
      : launch(launch), kernel(*launch.kernel), threads(volume(launch.block)),
        block{kernel, memory, {}, {}, settings().trace != nullptr},
        shared(kernel.bytesOf(Space::Shared) + launch.dynamicSharedBytes),
        local(size_t{kernel.bytesOf(Space::Local)} * threads), parameters(launch.parameters) {
    for (const Variable &variable : kernel.variables)
      block.variables.push_back(regionOf(variable));
    makeWarps();
  }

  Statistics run() {
    uint64_t blocks = volume(launch.grid);
    for (uint64_t i = 0; i < blocks; ++i)
      runBlock(coordinates(settings().reverse ? blocks - 1 - i : i, launch.grid));
    return block.statistics;
  }

private:
  struct alignas(64) CacheLine {
    std::byte bytes[64];
  };

  Region regionOf(const Variable &variable) {
    if (variable.isDynamic)
      return {variable.address, launch.dynamicSharedBytes,
              shared.data() + kernel.bytesOf(Space::Shared)};
    auto &storage = variable.space == Space::Shared  ? shared
                    : variable.space == Space::Local ? local
                                                     : parameters;
    return {variable.address, variable.size, storage.data() + variable.offset};
  }

  void makeWarps() {
    uint32_t count = (threads + warpSize - 1) / warpSize;
    size_t lines = kernel.initialRegisters.size() / sizeof(CacheLine) + 1;
    registers.resize(count * lines);
    warps.resize(count);
    for (uint32_t i = 0; i < count; ++i) {
      Warp &warp = warps[i].warp;
      warp.registers = registers[i * lines].bytes;
      warp.block = &block;
      warp.firstThread = (settings().reverse ? count - 1 - i : i) * warpSize;
      std::ranges::copy(kernel.initialRegisters, warp.registers);
      for (const SpecialRegister &special : kernel.specials)
        warp.write<uint32_t>(special.slot, allLanes,
                             [&](int lane) { return valueOf(special, warp.firstThread + lane); });
    }
  }

  [[gnu::noinline]] uint32_t valueOf(const SpecialRegister &special, uint32_t thread) const {
    switch (special.kind) {
    case Special::Thread:
      return coordinates(thread, launch.block)[special.axis];
    case Special::BlockSize:
      return launch.block[special.axis];
    case Special::GridSize:
      return launch.grid[special.axis];
    case Special::Lane:
      return thread % warpSize;
    case Special::Warp:
      return thread / warpSize;
    case Special::Block: // set for each block
      break;
    }
    return 0;
  }

  void runBlock(const Dim3 &index) {
    std::ranges::fill(shared, std::byte{poison});
    std::ranges::fill(local, std::byte{poison});
    for (Scheduler &scheduler : warps) {
      Warp &warp = scheduler.warp;
      for (const SpecialRegister &special : kernel.specials)
        if (special.kind == Special::Block)
          warp.write<uint32_t>(special.slot, allLanes, [&](int) { return index[special.axis]; });
      uint32_t lanes = std::min<uint32_t>(threads - warp.firstThread, warpSize);
      scheduler.start(allLanes >> (warpSize - lanes));
    }
    while (runToBarrier(index)) {
    }
  }

  /// Returns false once every warp has exited.
  bool runToBarrier(const Dim3 &index) {
    const Scheduler *waiting = nullptr;
    for (Scheduler &scheduler : warps) {
      try {
        if (!scheduler.runToBarrier())
          continue;
        if (waiting && waiting->position() != scheduler.position())
          fail(Result::IllegalInstruction, "another warp waits at the barrier in line ",
               kernel.sources[waiting->position()].line);
        waiting = &scheduler;
      } catch (const Failure &failure) {
        const Kernel::Source &source = kernel.sources[scheduler.position()];
        fail(failure.code, "kernel ", kernel.name, ", block ", describe(index), ", warp ",
             scheduler.warp.firstThread / warpSize, ", line ", source.line, " '", source.text,
             "': ", failure.what());
      }
    }
    return waiting != nullptr;
  }

  const Launch &launch;
  const Kernel &kernel;
  uint32_t threads;
  Block block;
  std::vector<std::byte> shared, local, parameters;
  std::vector<CacheLine> registers;
  std::vector<Scheduler> warps;
};

} // namespace

void run(const Launch &launch, const Memory &memory) {
  DefaultFloatMode floatMode;
  Statistics counted = Grid(launch, memory).run();
  if (std::FILE *trace = settings().trace) {
    std::string line = concat(
        "kernel ", launch.kernel->name, " blocks=", volume(launch.grid),
        " threads=", volume(launch.block), " instructions=", counted.instructions,
        " shared_phases=", counted.sharedPhases, " bank_conflicts=", counted.bankConflicts, '\n');
    std::fputs(line.c_str(), trace);
  }
}

} // namespace fake_cuda
