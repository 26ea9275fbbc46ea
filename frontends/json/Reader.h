// The front end for model files. docs/model-format.md defines them.

#pragma once

#include "frontends/json/Diagnostic.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace tinyc::json {

/// `tinyc -D name=text`.
struct Define {
  std::string name, text;
};

struct ReadOptions {
  std::vector<Define> defines;
  /// A C identifier that replaces the model's name, unless it is empty.
  std::string name;
  std::function<void(const Diagnostic &)> warn = [](const Diagnostic &) {};
};

/// The C identifier that a model has unless it names itself.
std::string nameAfterFile(llvm::StringRef path);

/// Builds the `tiny` module of a model file. Throws a `Diagnostic`.
mlir::OwningOpRef<mlir::ModuleOp> readModel(mlir::MLIRContext &context, const Source &source,
                                            const ReadOptions &options);

using dsl::isCIdentifier;

} // namespace tinyc::json
