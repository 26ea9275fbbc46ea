#pragma once

#include "frontends/json/Source.h"

#include "mlir/IR/Diagnostics.h"

namespace tinyc::tool {

/// Prints one of MLIR's diagnostics in the manner of the model reader's, quoting `source` where
/// the location lies in it.
void printDiagnostic(mlir::Diagnostic &diagnostic, const json::Source &source);

} // namespace tinyc::tool
