// Replaces the tiles that the cost model picked for a GPU by ones that were timed and found faster.

#pragma once

#include "compiler/Passes.h"

#include "llvm/Support/Error.h"

namespace tinyc::compiler::tune {

/// What came of a few calls of a model's hottest function.
struct Timings {
  /// The least that the kernel of each nest took in one call.
  DenseMap<Operation *, double> seconds;
  /// The first loss, or else the first outputs.
  std::vector<float> results;
};

/// Compiles the module as it is now, and runs it on a device.
using RunTrial = function_ref<llvm::Expected<Timings>(ModuleOp)>;

/// As `tuneSchedules`. The file's entries are those for `machine.arch`.
LogicalResult tuneTiles(ModuleOp module, const Machine &machine, StringRef path, double seconds,
                        RunTrial runTrial);

} // namespace tinyc::compiler::tune
