#include "tools/tinyc/Messages.h"

#include "frontends/json/Diagnostic.h"
#include "frontends/json/Paths.h"

namespace tinyc::tool {
namespace {

json::Location locate(mlir::Location location, const json::Source &source) {
  auto place = location->findInstanceOf<mlir::FileLineColLoc>();
  if (!place)
    return json::Location(source.name());
  json::LineAndColumn position{place.getLine(), place.getColumn()};
  if (place.getFilename() == source.name())
    return {source, position};
  return json::Location(place.getFilename().str(), position);
}

llvm::StringRef pathOf(mlir::Location location) {
  auto name = location->findInstanceOf<mlir::NameLoc>();
  return name ? name.getName().getValue() : "";
}

llvm::StringRef toWord(mlir::DiagnosticSeverity severity) {
  switch (severity) {
  case mlir::DiagnosticSeverity::Error:
    return "error";
  case mlir::DiagnosticSeverity::Warning:
    return "warning";
  case mlir::DiagnosticSeverity::Remark:
    return "remark";
  case mlir::DiagnosticSeverity::Note:
    return "note";
  }
  llvm_unreachable("unknown severity");
}

} // namespace

void printDiagnostic(mlir::Diagnostic &diagnostic, const json::Source &source) {
  mlir::Location location = diagnostic.getLocation();
  json::Diagnostic message(locate(location, source), diagnostic.str());
  message.about(json::describePath("", pathOf(location)));
  while (auto call = location->findInstanceOf<mlir::CallSiteLoc>()) {
    location = call.getCaller();
    message.note(locate(location, source), json::describeCall("", pathOf(location)));
  }
  for (const mlir::Diagnostic &note : diagnostic.getNotes())
    message.note(locate(note.getLocation(), source), note.str());
  message.print(llvm::errs(), toWord(diagnostic.getSeverity()));
}

} // namespace tinyc::tool
