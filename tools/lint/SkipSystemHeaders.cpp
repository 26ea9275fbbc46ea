// A plugin that keeps clang-tidy inside the project's own declarations.
//
// clang-tidy reports nothing in system headers, but the first check that asks for a node's parent
// makes it map the parents of all of MLIR, which is most of the time it spends on a file. clangd
// narrows the traversal in the same way.

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

using namespace clang;

namespace {

struct NarrowTraversal : ASTConsumer {
  void HandleTranslationUnit(ASTContext &context) override {
    std::vector<Decl *> ours;
    for (Decl *declaration : context.getTranslationUnitDecl()->decls()) {
      SourceLocation place = declaration->getLocation();
      if (place.isValid() && !context.getSourceManager().isInSystemHeader(place))
        ours.push_back(declaration);
    }
    context.setTraversalScope(ours);
  }
};

struct SkipSystemHeaders : PluginASTAction {
  ActionType getActionType() override { return AddBeforeMainAction; }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override {
    return true;
  }
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &, StringRef) override {
    return std::make_unique<NarrowTraversal>();
  }
};

FrontendPluginRegistry::Add<SkipSystemHeaders> registration("skip-system-headers", "");

} // namespace
