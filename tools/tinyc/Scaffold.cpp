#include "compiler/driver/Driver.h"
#include "dialects/tiny/Tiny.h"
#include "mlir/IR/Verifier.h"
namespace tinyc::compiler {
std::unique_ptr<mlir::MLIRContext> createContext() {
  auto context = std::make_unique<mlir::MLIRContext>(mlir::MLIRContext::Threading::DISABLED);
  context->loadDialect<mlir::tiny::TinyDialect>();
  return context;
}
mlir::LogicalResult compile(mlir::ModuleOp module, const Options &options) {
  if (mlir::failed(mlir::verify(module)))
    return mlir::failure();
  if (options.emit != Emit::Mlir)
    return mlir::emitError(module.getLoc(), "only --emit mlir works yet");
  std::error_code error;
  llvm::raw_fd_ostream out(options.output, error);
  module.print(out, mlir::OpPrintingFlags().assumeVerified());
  return mlir::success();
}
} // namespace tinyc::compiler
