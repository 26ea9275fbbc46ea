#pragma once

#include "compiler/targets/cpu/EmitKernels.h"
#include "compiler/targets/llvm/Llvm.h"

namespace tinyc::compiler::cpu {

using Format = CodeFormat;

/// Takes the parts of `code` through LLVM, in parallel, and gives one file's contents for each.
FailureOr<std::vector<std::string>> generate(Code &code, const Machine &machine, Format format);

} // namespace tinyc::compiler::cpu
