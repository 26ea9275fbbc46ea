#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler::tune {

/// The valid schedules of `nest` that differ from `schedule` by one decision: the register tile, a
/// block, the tasks, the order of two levels, or the unrolling.
SmallVector<kernel::ScheduleAttr> neighboursOf(kernel::ScheduleAttr schedule, kernel::NestOp nest,
                                               const Machine &machine);

} // namespace tinyc::compiler::tune
