#pragma once

#include "runtime/support/Error.h"

namespace tinyc::runtime {

/// The threads that the options ask for, or else this rank's share of the available cores. Results
/// do not depend on them, so a system without threads gives one, whatever is asked.
tinyc_status countThreads(const tinyc_options &options, const tinyc_collectives &ranks,
                          int64_t &threads, Error &error);

} // namespace tinyc::runtime
