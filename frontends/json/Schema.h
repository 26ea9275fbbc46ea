#pragma once

#include "llvm/Support/raw_ostream.h"

namespace tinyc::json {

/// Prints a JSON Schema (draft 7) of model files, made from the tables that the reader uses.
void printSchema(llvm::raw_ostream &out);

} // namespace tinyc::json
