// How a workgroup's threads combine their values. All of them must get here together. Partners in
// one subgroup shuffle, and others meet in workgroup memory, from the word `spare` on.

#pragma once

#include "compiler/targets/gpu/emit/Point.h"

namespace tinyc::compiler::gpu {

/// The values of the thread whose number differs in the bit `distance`.
Values exchange(Frame &frame, ArrayRef<Value> values, int64_t distance, int64_t spare = 0);

struct Team {
  /// Both are powers of two: how many threads, and how far apart their numbers are.
  int64_t members, spacing = 1;
};

/// Gives every member the combination of all members' values. It is a butterfly over the threads'
/// numbers, so the order of a sum does not depend on the size of a subgroup.
Values combineInTeam(Frame &frame, Team team, Values values, ArrayRef<kernel::Combiner> combiners,
                     int64_t spare = 0);

} // namespace tinyc::compiler::gpu
