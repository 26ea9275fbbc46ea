#pragma once

#include "tools/tinyc-run/Job.h"
#include "tools/tinyc-run/Library.h"

namespace tinyc::run {

ExitStatus train(const Library &library, const Options &options, Job &job);
ExitStatus evaluate(const Library &library, const Options &options, Job &job);
ExitStatus predict(const Library &library, const Options &options);
ExitStatus bench(const Library &library, const Options &options, Job &job);
ExitStatus describe(const Library &library, const Options &options);

} // namespace tinyc::run
