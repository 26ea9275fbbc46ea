#pragma once

#include "compiler/nest/Nest.h"

#include <chrono>

namespace tinyc::compiler::tune {

using Clock = std::chrono::steady_clock;

struct Outcome {
  /// Null unless one beat the incumbent.
  kernel::ScheduleAttr winner;
  double speedup = 1;
  int64_t candidates = 0;
};

/// Climbs to a schedule of `nest` that is faster than `incumbent` and gives the results of
/// the nest's own. A winner must also not slow down `company`, the nests that it shares the caches
/// with, itself included. The search makes at least one round, and otherwise ends near `deadline`.
FailureOr<Outcome> search(kernel::NestOp nest, kernel::ScheduleAttr incumbent,
                          ArrayRef<kernel::NestOp> company, const Machine &machine,
                          Clock::time_point deadline);

/// Times the two in turns, so that both meet the same noise. The incumbent's time over the
/// challenger's in the median turn, or nothing if the challenger lost more than `mostLosses` of 15.
std::optional<double> duel(function_ref<double()> timeIncumbent,
                           function_ref<double()> timeChallenger, int mostLosses);

} // namespace tinyc::compiler::tune
