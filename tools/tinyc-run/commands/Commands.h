#pragma once

#include "tools/tinyc-run/Library.h"
#include "tools/tinyc-run/support/Error.h"

namespace tinyc::run {

ExitStatus train(const Library &library, const Options &options);
ExitStatus evaluate(const Library &library, const Options &options);
ExitStatus predict(const Library &library, const Options &options);
ExitStatus bench(const Library &library, const Options &options);
ExitStatus describe(const Library &library, const Options &options);

} // namespace tinyc::run
