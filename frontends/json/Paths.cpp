#include "frontends/json/Paths.h"

#include "frontends/json/Diagnostic.h"

namespace tinyc::json {

std::string describePath(llvm::StringRef op, llvm::StringRef path) {
  if (path.empty() || path.starts_with("#"))
    return op.str();
  if (dsl::isNameless(path))
    return compose(op.empty() ? "a node" : op, " in ", quote(path.split(".#").first));
  return compose(op.empty() ? "node" : op, " ", quote(path));
}

std::string describeCall(llvm::StringRef block, llvm::StringRef path) {
  std::string call = describePath(block, path);
  return call.empty() ? "inside this call" : "inside this call of " + call;
}

} // namespace tinyc::json
