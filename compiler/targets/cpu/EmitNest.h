#pragma once

#include "compiler/targets/cpu/Tile.h"

namespace tinyc::compiler::cpu {

/// The values that a nest's code needs besides its tensors.
struct NestArguments {
  Value task;
  /// At least `spillBytesOf(nest)` of scratch.
  Value spill;
  /// In a launch: whether this is the task's first round.
  Value isFirstRound;
};

/// Emits one task of a scheduled nest.
void emitNest(CodeBuilder &b, const NestContext &context, const NestArguments &arguments);

int64_t tasksOf(kernel::NestOp nest);

/// The scratch for packed factors, and for sums that wait between the blocks of a reduction.
int64_t spillBytesOf(kernel::NestOp nest, const Machine &machine);

} // namespace tinyc::compiler::cpu
