#pragma once

#include "tinyc/runtime.h"
#include "tools/tinyc-run/support/Json.h"
#include "tools/tinyc-run/support/Machine.h"

#include <optional>
#include <span>

namespace tinyc::run {

/// Where a training step's time goes, and how near each kernel comes to the machine's peaks.
class Profile {
public:
  /// `seconds` has each kernel's time over all the `steps`. A GPU has no measured `peaks`.
  Profile(const tinyc_info &info, std::span<const double> seconds, int64_t steps,
          std::optional<Peaks> peaks);

  /// Adds "kernels", and any "peaks".
  void addTo(Json &result) const;
  std::string table() const;

private:
  /// Per step.
  struct Entry {
    const tinyc_kernel *kernel;
    double seconds, flops, bytes;
  };

  std::vector<std::string> cells(const Entry &entry) const;

  std::optional<Peaks> peaks;
  /// Kernels in the order in which they run, each function's all-reduces after them.
  std::vector<Entry> entries;
  Entry total{};
};

} // namespace tinyc::run
