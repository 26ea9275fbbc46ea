#pragma once

#include "compiler/Manifest.h"
#include "compiler/package/DataObject.h"

namespace tinyc::compiler {

/// How the runtime gets a function's loss and metrics from the results of several calls, as in
/// `abi::Function`.
struct Formula {
  explicit Formula(const Manifest::Function &function);

  std::vector<Record<abi::Term>> terms;
  std::vector<int64_t> reported;
};

} // namespace tinyc::compiler
