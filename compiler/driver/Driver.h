#pragma once

#include "mlir/IR/BuiltinOps.h"

#include <memory>
#include <string>
#include <vector>

namespace tinyc::compiler {

enum class Emit { SharedLibrary, Object, StaticLibrary, Executable, Mlir, Llvm, Assembly };

struct Options {
  std::string output;
  /// `Mlir` writes the module as the front end built it, which `compile` takes back.
  Emit emit = Emit::SharedLibrary;
  /// `native`, `x86-64`, `x86-64-v2`, `x86-64-v3` or `x86-64-v4`.
  std::vector<std::string> archs = {"native"};
  bool optimize = true;
  bool winograd = true;
  bool keepGradients = false;
};

/// A context with every dialect that the front ends and the compiler use.
std::unique_ptr<mlir::MLIRContext> createContext();

/// Compiles a `tiny` module, which is left as it is. Errors go to the context's diagnostics.
mlir::LogicalResult compile(mlir::ModuleOp module, const Options &options);

} // namespace tinyc::compiler
