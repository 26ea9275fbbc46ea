#pragma once

#include "compiler/package/Package.h"

#include "llvm/ADT/StringMap.h"

namespace tinyc::compiler {

struct Profile {
  /// By the name of a function, the least that each of its kernels took in one call.
  llvm::StringMap<std::vector<double>> seconds;
  /// The first step's loss, or else the floats among the outputs.
  std::vector<float> results;
};

/// Links a program, loads it, and times a few steps or predictions on made-up rows.
llvm::Expected<Profile> profileOnce(const Program &program);

} // namespace tinyc::compiler
