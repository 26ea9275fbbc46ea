#pragma once

#include "compiler/Manifest.h"

namespace tinyc::compiler {

/// A manifest as a host sees it: what the descriptor and the generated header must agree on.
struct Interface {
  struct Tensor : Manifest::Tensor {
    bool perRow = false;
    /// For an input, the `tinyc_use` bits of the calls that read it.
    uint32_t uses = 0;
  };

  /// For a session in one process, or on several ranks.
  explicit Interface(const Manifest &manifest, bool distributed = false);

  /// All that such a session uses.
  std::vector<const Manifest::Function *> functions;
  /// Null where the model has none, or one that gives the host nothing.
  const Manifest::Function *init = nullptr, *count = nullptr, *step = nullptr, *update = nullptr,
                           *evaluate = nullptr, *predict = nullptr;
  /// With the shapes of one row.
  std::vector<Tensor> inputs, outputs;
  std::vector<std::string> metrics;
  uint32_t uses = 0;
  int64_t batch = 0, stepRows = 0, evalBatch = 0, optimizerGroups = 0;

  /// The bytes that each of the manifest's state spans, gaps included.
  std::vector<int64_t> stateExtents;
  /// Where each one waits during a step of several parts; 0 if it needs no such place.
  std::vector<int64_t> backupOffsets;
  /// All aligned. The state includes the backups, and the arena the slack to align it.
  int64_t stateBytes = 0, workspaceBytes = 0, scratchBytesPerThread = 0, arenaBytes = 0;
};

int64_t elementCount(const Manifest::Tensor &tensor);
int64_t denseBytes(const Manifest::Tensor &tensor);

inline auto resultsOf(const Manifest::Function &function, mlir::tiny::ResultRole role) {
  return llvm::make_filter_range(
      function.results, [role](const Manifest::Result &result) { return result.role == role; });
}

/// The function that gives a host the model.
inline std::string modelSymbol(const Manifest &manifest) { return manifest.name + "_model"; }

} // namespace tinyc::compiler
