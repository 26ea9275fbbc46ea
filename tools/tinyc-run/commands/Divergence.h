// Telling weights that have diverged from rows that no weights could take. The calls are
// collective.

#pragma once

#include "tools/tinyc-run/Job.h"
#include "tools/tinyc-run/commands/WatchedFeed.h"

namespace tinyc::run {

/// Whether the session is beyond saving, and other ranks may be waiting for it.
bool isFatal(const SessionError &error);

/// Finds out by taking the step, so the state must have been written first.
bool isNextLossNotFinite(Session &session, Job &job);

/// After a loss that was not finite: whether the weights also fail on the rows of the last step,
/// which are known to be good. `firstLoss` is that of an early step.
bool hasDiverged(Session &session, Job &job, WatchedFeed &training, double firstLoss);

} // namespace tinyc::run
