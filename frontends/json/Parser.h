#pragma once

#include "frontends/json/Value.h"

namespace tinyc::json {

/// Builds values from the events of nlohmann/json's parser, which takes comments. Throws a
/// `Diagnostic` for a syntax error, a duplicate key or a file that is over the limits.
Value parse(const Source &source);

} // namespace tinyc::json
