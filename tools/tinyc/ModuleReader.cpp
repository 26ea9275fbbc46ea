#include "tools/tinyc/ModuleReader.h"

#include "dialects/tiny/Tiny.h"
#include "frontends/json/Diagnostic.h"

#include "mlir/Parser/Parser.h"

namespace tinyc::tool {
namespace {

/// MLIR's parser recurses on brackets without a bound.
void checkNesting(const json::Source &source) {
  constexpr int maxDepth = 500;
  llvm::StringRef text = source.text();
  int depth = 0;
  bool inString = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"')
      inString = !inString;
    else if (inString)
      i += text[i] == '\\';
    else if (text.substr(i).starts_with("//"))
      i = std::min(text.find_first_of("\r\n", i), text.size());
    else if (llvm::StringRef(")]}>").contains(text[i]))
      depth = std::max(depth - !text.substr(0, i + 1).ends_with("->"), 0);
    else if (llvm::StringRef("([{<").contains(text[i]) && ++depth > maxDepth)
      json::fail({&source, i}, "this is nested deeper than the limit of ", maxDepth, " levels");
  }
}

} // namespace

mlir::OwningOpRef<mlir::ModuleOp> readModule(mlir::MLIRContext &context, const json::Source &source,
                                             llvm::StringRef name) {
  checkNesting(source);
  auto module = mlir::parseSourceString<mlir::ModuleOp>(source.text(), &context, source.name());
  if (!module)
    return nullptr;
  auto models = module->getOps<mlir::tiny::ModelOp>();
  if (!llvm::hasSingleElement(models))
    throw json::Diagnostic(json::Location(source.name()),
                           json::compose("a module needs one 'tiny.model' op, and this has ",
                                         llvm::range_size(models)));
  if (!name.empty())
    (*models.begin()).setModelName(name);
  return module;
}

} // namespace tinyc::tool
