// Replaces the cost model's CPU schedules by ones that were timed and found faster.

#pragma once

#include "compiler/Passes.h"

namespace tinyc::compiler::tune {

/// Gives the nests of a planned module their schedules from the tuning file at `path`, then
/// searches for about `seconds` and adds what it finds to the file. `path` may be empty, and
/// `seconds` zero.
LogicalResult tuneSchedules(ModuleOp module, const Machine &machine, StringRef path,
                            double seconds);

} // namespace tinyc::compiler::tune
