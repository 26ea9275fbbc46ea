// Which row nests to run together, and how many rows at a time.

#pragma once

#include "compiler/schedule/RowNests.h"

namespace tinyc::compiler {

/// The row nests [first, end), run on `slices` slices of the batch, shared among `tasks` tasks.
struct Group {
  int64_t first, end, slices, tasks;
};

/// The groups that take the fewest cycles by estimate. Nests that are best alone are in none.
SmallVector<Group> chooseGroups(MutableArrayRef<RowNest> nests, int64_t batch,
                                const Machine &machine);

} // namespace tinyc::compiler
