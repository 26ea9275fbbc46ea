// The compiler's command: a model file or a `tiny` module in, a library out.

#include "frontends/json/Limits.h"
#include "tools/tinyc/CommandLine.h"
#include "tools/tinyc/Messages.h"
#include "tools/tinyc/ModuleReader.h"

namespace tinyc::tool {
namespace {

ExitStatus compile(Request request) {
  json::Source source = json::Source::read(
      request.input, request.isModule ? maxModuleBytes : json::limits::fileBytes);
  std::unique_ptr<mlir::MLIRContext> context = compiler::createContext();
  mlir::ScopedDiagnosticHandler handler(
      context.get(), [&](mlir::Diagnostic &diagnostic) { printDiagnostic(diagnostic, source); });
  request.read.warn = [](const json::Diagnostic &warning) {
    warning.print(llvm::errs(), "warning");
  };

  mlir::OwningOpRef<mlir::ModuleOp> module = request.isModule
                                                 ? readModule(*context, source, request.read.name)
                                                 : json::readModel(*context, source, request.read);
  bool isDone = module && mlir::succeeded(compiler::compile(*module, request.compile));
  return isDone ? ExitStatus::Done : ExitStatus::BadInput;
}

ExitStatus run(int argc, char **argv) {
  std::variant<Request, ExitStatus> parsed = parseCommandLine(argc, argv);
  if (const ExitStatus *status = std::get_if<ExitStatus>(&parsed))
    return *status;
  const auto &request = std::get<Request>(parsed);
  try {
    return compile(request);
  } catch (const json::Diagnostic &error) {
    error.print(llvm::errs());
  } catch (const std::bad_alloc &) {
    json::Diagnostic(json::Location(request.input), "out of memory").print(llvm::errs());
  } catch (const std::exception &error) {
    json::Diagnostic(json::Location(request.input), error.what())
        .print(llvm::errs(), "internal error");
  }
  return ExitStatus::BadInput;
}

} // namespace
} // namespace tinyc::tool

int main(int argc, char **argv) { return static_cast<int>(tinyc::tool::run(argc, argv)); }
