// Tuning files, with the text of their schedules.

#include "compiler/tune/TuningFile.h"
#include "test/sanitizers/fuzz/Fuzzer.h"

void tinyc::test::tryInput(std::string_view contents) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<mlir::kernel::KernelDialect>();
  bool isExplained = false;
  const mlir::ScopedDiagnosticHandler handler(&context,
                                              [&](mlir::Diagnostic &) { isExplained = true; });
  const compiler::tune::TuningFile file(asFile(contents), &context);
  verify(mlir::failed(file.read(/*mayBeNew=*/false)) == isExplained);
}
