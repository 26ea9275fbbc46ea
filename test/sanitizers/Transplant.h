#pragma once

#include "runtime/Descriptor.h"

#include <vector>

namespace tinyc::test {

/// A compiled model's kernels and tables, served by the runtime that this program links in place of
/// the one inside its library, which no sanitizer watches.
class Transplant {
public:
  explicit Transplant(const tinyc_model *original);
  Transplant(const Transplant &) = delete;
  Transplant &operator=(const Transplant &) = delete;

  const tinyc_model *model() const { return &library; }

private:
  abi::Library library;
  std::vector<abi::Program> programs, twins;
};

} // namespace tinyc::test
