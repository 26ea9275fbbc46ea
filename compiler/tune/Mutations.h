#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler::tune {

/// The valid schedules of `nest` that differ from `schedule` by one decision: the size of a block
/// or a task, the register tile, the unrolling, or packing.
SmallVector<kernel::ScheduleAttr> neighboursOf(kernel::ScheduleAttr schedule, kernel::NestOp nest,
                                               const Machine &machine);

} // namespace tinyc::compiler::tune
