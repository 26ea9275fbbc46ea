// The compiler's command: a model file, an archive or a `tiny` module in, a library out.

#include "frontends/json/Limits.h"
#include "tools/tinyc/ArchiveReader.h"
#include "tools/tinyc/CommandLine.h"
#include "tools/tinyc/Messages.h"
#include "tools/tinyc/ModuleReader.h"

namespace tinyc::tool {
namespace {

ExitStatus compile(const Request &request) {
  using enum Request::Format;
  // An archive is no text, so messages have no line of it to show.
  const json::Source source =
      request.format == Archive
          ? json::Source(request.input, "")
          : json::Source::read(request.input,
                               request.format == Module ? maxModuleBytes : json::limits::fileBytes);
  std::unique_ptr<mlir::MLIRContext> context = compiler::createContext();
  mlir::ScopedDiagnosticHandler handler(
      context.get(), [&](mlir::Diagnostic &diagnostic) { printDiagnostic(diagnostic, source); });

  std::vector<mlir::OwningOpRef<mlir::ModuleOp>> owners;
  std::vector<mlir::ModuleOp> variants;
  for (const json::ReadOptions &options : request.read) {
    owners.push_back(request.format == Module    ? readModule(*context, source, options.name)
                     : request.format == Archive ? readArchive(*context, source, options)
                                                 : json::readModel(*context, source, options));
    if (!variants.emplace_back(*owners.back()))
      return ExitStatus::BadInput;
  }
  return mlir::succeeded(compiler::compile(variants, request.compile)) ? ExitStatus::Done
                                                                       : ExitStatus::BadInput;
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
