#pragma once

#include "compiler/report/Report.h"

#include "llvm/Support/JSON.h"

namespace tinyc::compiler::report {

/// The model's nodes that lead to the results of a front end's function, and the edges between.
llvm::json::Array listNodes(tiny::FunctionOp function);

/// A planned function's kernels, and the tensors that they keep in the workspace.
llvm::json::Object describeFunction(tiny::FunctionOp function);

/// A name from the model, which need not be UTF-8.
inline llvm::json::Value text(StringRef name) { return llvm::json::fixUTF8(name); }

/// Such as `32×10 f32`.
std::string textOf(Type tensor);

} // namespace tinyc::compiler::report
