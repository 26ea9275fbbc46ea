#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace tinyc::compiler::cuda {

/// Compute capabilities. `cp.async` and the tf32 and bf16 forms of `mma.sync` start at 80.
constexpr int64_t knownArchs[] = {80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

inline std::string nameOf(int64_t arch) { return "sm_" + std::to_string(arch); }

/// Those that have one of `names`, from the lowest up; without names, the lowest of all.
inline llvm::SmallVector<int64_t> archsNamed(llvm::ArrayRef<std::string> names) {
  return llvm::filter_to_vector(knownArchs, [&](int64_t arch) {
    return names.empty() ? arch == knownArchs[0] : llvm::is_contained(names, nameOf(arch));
  });
}

} // namespace tinyc::compiler::cuda
