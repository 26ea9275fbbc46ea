#pragma once

#include "frontends/pt2/Program.h"
#include "tinyc/dsl/Import.h"

namespace tinyc::pt2 {

/// What `ExportedProgram` does. With `keepsMode`, nothing switches outside training.
std::vector<Tensor> importProgram(const Program &program, const std::vector<Tensor> &inputs,
                                  const ImportOptions &options, bool keepsMode, const Place &place);

} // namespace tinyc::pt2
