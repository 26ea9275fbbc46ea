// Model files: the JSON, the expressions and the building of the graph. What the reader takes must
// give a module that verifies.

#include "frontends/json/Reader.h"
#include "test/sanitizers/fuzz/Fuzzer.h"

#include "mlir/IR/Verifier.h"

void tinyc::test::tryInput(std::string_view contents) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  const json::Source source("model.json", contents);
  json::ReadOptions options;
  options.warn = [](const json::Diagnostic &warning) { warning.print(llvm::nulls()); };
  try {
    verify(mlir::succeeded(mlir::verify(*json::readModel(context, source, options))));
  } catch (const json::Diagnostic &error) {
    error.print(llvm::nulls());
  }
}
