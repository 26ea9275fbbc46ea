#pragma once

#include "compiler/Passes.h"

#include "mlir/IR/Threading.h"

namespace tinyc::compiler {

/// The code that `generate` makes of each of `parts`, on the context's threads.
template <typename Part, typename Generate>
FailureOr<std::vector<std::string>> generateEach(MLIRContext *context, MutableArrayRef<Part> parts,
                                                 Generate generate) {
  std::vector<std::string> code(parts.size());
  if (failed(failableParallelForEachN(context, 0, parts.size(), [&](size_t index) {
        return generate(parts[index], code[index]);
      })))
    return failure();
  return code;
}

} // namespace tinyc::compiler
