#pragma once

#include "compiler/targets/cpu/EmitKernels.h"

namespace tinyc::compiler::cpu {

enum class Format { Object, Assembly, Llvm };

/// Takes the parts of `code` through LLVM, in parallel, and gives one file's contents for each.
FailureOr<std::vector<std::string>> generate(Code &code, const Machine &machine, Format format);

} // namespace tinyc::compiler::cpu
