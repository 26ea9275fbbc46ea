#pragma once

#include "runtime/support/Buffer.h"

namespace tinyc::runtime {

/// A module has no file system. Every path names this one file, whose bytes JavaScript fills and
/// takes.
Buffer<char> &memoryFile();

} // namespace tinyc::runtime
