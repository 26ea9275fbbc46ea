// One self-contained page about a compiled model. The compiler writes the facts as JSON, and
// page.js draws them.

#pragma once

#include "compiler/Passes.h"

namespace tinyc::compiler::report {

/// `model` is the front end's module, and `planned` what the passes made of it for `arch`.
std::string render(ModuleOp model, ModuleOp planned, StringRef arch);

} // namespace tinyc::compiler::report
