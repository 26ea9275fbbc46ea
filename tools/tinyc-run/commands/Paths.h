#pragma once

#include "tools/tinyc-run/Library.h"

namespace tinyc::run {

/// `pattern` with each `{step}` replaced.
std::string checkpointPath(std::string pattern, int64_t step);

/// Fails if an output cannot be written, or would replace another output or something that the
/// command reads. A long run must not find that out at its end.
void checkOutputs(const Library &library, const Options &options);

} // namespace tinyc::run
