#include "compiler/driver/Output.h"

#include "compiler/support/OutputFiles.h"

using namespace mlir;

namespace tinyc::compiler {

std::optional<PackageKind> packageKindOf(Emit emit) {
  switch (emit) {
  case Emit::SharedLibrary:
    return PackageKind::SharedLibrary;
  case Emit::Object:
    return PackageKind::Object;
  case Emit::StaticLibrary:
    return PackageKind::StaticLibrary;
  case Emit::Executable:
    return PackageKind::Executable;
  case Emit::WasmModule:
    return PackageKind::WasmModule;
  default:
    return std::nullopt;
  }
}

LogicalResult writeOutput(ModuleOp model, ArrayRef<Program> programs, const Options &options) {
  if (options.output.empty())
    return success();
  const std::optional<PackageKind> kind = packageKindOf(options.emit);
  llvm::Error error = kind ? writePackage(programs, *kind, options.output)
                           : writeWholeFile(options.output, llvm::join(programs[0].objects, ""));
  // No line of the model is at fault.
  Location nowhere = UnknownLoc::get(model.getContext());
  return error ? emitError(nowhere, llvm::toString(std::move(error))) : success();
}

} // namespace tinyc::compiler
