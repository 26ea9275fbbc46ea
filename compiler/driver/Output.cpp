#include "compiler/driver/Output.h"

#include "compiler/support/OutputFiles.h"

using namespace mlir;

namespace tinyc::compiler {

static LogicalResult report(ModuleOp model, llvm::Error error) {
  // No line of the model is at fault.
  Location nowhere = UnknownLoc::get(model.getContext());
  return error ? emitError(nowhere, llvm::toString(std::move(error))) : success();
}

LogicalResult writeOutput(ModuleOp model, StringRef contents, const Options &options) {
  if (options.output.empty())
    return success();
  return report(model, writeWholeFile(options.output, contents));
}

LogicalResult writeOutput(ModuleOp model, ArrayRef<Program> programs, const Options &options) {
  if (options.output.empty())
    return success();
  const PackageKind kind = options.emit == Emit::Object          ? PackageKind::Object
                           : options.emit == Emit::StaticLibrary ? PackageKind::StaticLibrary
                           : options.emit == Emit::Executable    ? PackageKind::Executable
                                                                 : PackageKind::SharedLibrary;
  return report(model, writePackage(programs, kind, options.output));
}

} // namespace tinyc::compiler
