// Settles how an input takes its images, where the options and the weights leave that to a look at
// some of them.

#pragma once

#include "tools/tinyc-run/images/ImageFolder.h"

namespace tinyc::run {

/// Records what it settles. `lists` are all the files of the input.
ImageReading settleReading(const Input &input, bool isMask, std::span<const ImageFiles> lists,
                           const ImageOptions &options, ImageConventions &settled);

} // namespace tinyc::run
