#pragma once

#include "compiler/nest/Dataflow.h"

namespace tinyc::compiler::gpu {

/// Nests or launches whose code is the same, but for the addresses in their tables.
using Run = SmallVector<ListedKernel>;

/// What one launch runs: each member of each run has workgroups of its own.
struct Bundle {
  SmallVector<Run> runs;
  /// As in `abi::Launch`.
  abi::Loop loop{};
  bool isBeside = false;
};

/// A function's launches, in order. The map-reduces of a wave share a few.
SmallVector<Bundle> bundlesOf(tiny::FunctionOp function);

} // namespace tinyc::compiler::gpu
