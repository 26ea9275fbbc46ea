#pragma once

#include "compiler/nest/Nest.h"

namespace tinyc::compiler {

/// A schedule with `matrix` for a product that is best run on packed copies of both its factors,
/// as one in bf16 is. Null for any other nest.
kernel::ScheduleAttr scheduleAsMatrices(kernel::NestOp nest, const Machine &machine,
                                        std::optional<unsigned> vector);

} // namespace tinyc::compiler
