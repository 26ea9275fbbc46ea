#include "compiler/report/Report.h"

#include "compiler/graph/Graph.h"
#include "compiler/memory/Places.h"
#include "compiler/report/Facts.h"
#include "compiler/support/Embed.h"

namespace tinyc::compiler::report {

TINYC_EMBED(pageBody, TINYC_REPORT_FOLDER "/page.html")
TINYC_EMBED(pageStyle, TINYC_REPORT_FOLDER "/page.css")
TINYC_EMBED(pageScript, TINYC_REPORT_FOLDER "/page.js")

namespace {

llvm::json::Value gatherFacts(ModuleOp model, ModuleOp planned, StringRef arch) {
  llvm::json::Object graphs;
  for (auto function : model.getOps<tiny::FunctionOp>())
    if (function.getKind() != tiny::FunctionKind::Init)
      graphs[stringifyEnum(function.getKind())] = listNodes(function);
  llvm::json::Array functions;
  for (auto function : functionsOf(planned, /*distributed=*/false))
    functions.push_back(describeFunction(function));
  int64_t parameters = 0;
  for (auto state : model.getOps<tiny::StateOp>())
    if (state.getKind() == tiny::StateKind::Parameter)
      parameters += cast<ShapedType>(state.getType()).getNumElements();
  return llvm::json::Object{{"model", text(modelOf(model).getModelName())},
                            {"arch", arch},
                            {"version", TINYC_VERSION},
                            {"parameters", parameters},
                            {"state", extentOf(planned, kernel::Space::State)},
                            {"graphs", std::move(graphs)},
                            {"functions", std::move(functions)}};
}

/// Without a `<`, no name can end the script element that holds the facts.
void writeForScript(raw_ostream &out, const llvm::json::Value &facts) {
  for (const char character : llvm::formatv("{0}", facts).str())
    character == '<' ? out << "\\u003c" : out << character;
}

} // namespace

std::string render(ModuleOp model, ModuleOp planned, StringRef arch) {
  std::string page;
  llvm::raw_string_ostream out(page);
  out << "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
      << "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      << "<title>tinyc report</title>\n<style>\n"
      << pageStyle() << "</style>\n"
      << pageBody() << "<script id=\"facts\" type=\"application/json\">";
  writeForScript(out, gatherFacts(model, planned, arch));
  out << "</script>\n<script>\n" << pageScript() << "</script>\n</html>\n";
  return page;
}

} // namespace tinyc::compiler::report
