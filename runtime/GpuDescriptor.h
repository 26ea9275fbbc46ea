// What a GPU library adds to Descriptor.h.

#pragma once

#include "runtime/Descriptor.h"
#include "runtime/GpuAbi.h"

namespace tinyc::abi {

struct Cubin {
  int64_t arch;
  const char *code;
};

struct Module {
  /// SPIR-V words, or PTX text that ends in a zero which `bytes` does not count.
  const char *code;
  int64_t bytes;
  /// The newest architecture first.
  List<Cubin> cubins;
};

struct EntryPoint {
  int64_t module;
  const char *symbol;
  int64_t block[3], sharedBytes;
};

struct Argument {
  int64_t space;
  Extent extent;
};

struct Launch {
  int64_t entryPoint;
  int64_t grid[3];
  /// Where its table starts among the program's arguments.
  int64_t firstArgument;
  Loop loop;
  /// Nonzero if it need not wait for the launch before it, but only for what that one waits for.
  /// Such a run of launches is a wave.
  int64_t isBeside;
};

/// A function's kernels.
struct Routine {
  /// The function's exchanges cut it into segments. This is the first one's number in the program.
  int64_t firstSegment;
  List<Launch> launches;
  /// The arguments of all its launches.
  int64_t firstArgument, argumentCount;
  /// The floats that a call adds to the log.
  int64_t logged;
};

struct GpuProgram {
  List<Module> modules;
  List<EntryPoint> entryPoints;
  List<Argument> arguments;
  List<const Function *> functions;
  int64_t segmentCount;
};

} // namespace tinyc::abi
