// The passes that only a GPU needs, in the order that they run.

#pragma once

#include "compiler/Passes.h"

namespace tinyc::compiler::gpu {

/// Gives products in bf16 a rounded copy of each `f32` factor that they read many times.
LogicalResult roundFactors(tiny::FunctionOp function, const Settings &settings);

/// Moves sums over a product's rows, such as a batch norm's, into its epilogue, a tile at a time.
LogicalResult poolSums(tiny::FunctionOp function, const Settings &settings);

/// Gathers the reductions over a row, and the nests that use them, into a launch of a slice per
/// row.
LogicalResult fuseRows(tiny::FunctionOp function, const Settings &settings);

/// Cuts reductions into parts, until the device has enough to do and no thread has too much.
LogicalResult splitReductions(tiny::FunctionOp function, const Settings &settings);

/// Gives each nest one of the schedules of Schedule.h.
LogicalResult scheduleNests(tiny::FunctionOp function, const Settings &settings);

/// Orders kernels into waves, whose members may run beside each other.
LogicalResult formWaves(tiny::FunctionOp function, const Settings &settings);

} // namespace tinyc::compiler::gpu
