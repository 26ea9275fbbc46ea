// Which nests can be tuned, and which schedules they can take.

#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler::tune {

/// The scratch that a tuned schedule may take for the sums of its blocks.
constexpr int64_t mostSpillBytes = 1 << 20;

/// Whether the nest is safe to run on made-up data: no address, divisor or trip count depends on
/// what it loads.
bool isTunable(kernel::NestOp nest);

/// Why `schedule` cannot replace that of a tunable nest; empty if it can. This is all that the code
/// generator assumes, so a schedule that passes computes the nest, wherever it came from.
std::string objectionTo(kernel::ScheduleAttr schedule, kernel::NestOp nest, const Machine &machine);

/// Sixteen hexadecimal digits that stand for what a planned nest computes, on which layouts and
/// along which vector. Names, offsets and the rest of its schedule do not count.
std::string keyOf(kernel::NestOp nest);

} // namespace tinyc::compiler::tune
