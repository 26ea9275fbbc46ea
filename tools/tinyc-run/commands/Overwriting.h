#pragma once

#include "tools/tinyc-run/Options.h"

namespace tinyc::run {

/// Fails if `train` would destroy an earlier run's checkpoint or best weights without
/// `--overwrite`, or the base of the tensors that it trains.
void checkNothingIsLost(const Options &options);

/// Whether both files exist, and hold the same bytes.
bool haveEqualContents(const std::string &first, const std::string &second);
/// Whether `path` is a regular file that is not empty, as one from `mktemp` is.
bool hasContents(const std::string &path);

} // namespace tinyc::run
