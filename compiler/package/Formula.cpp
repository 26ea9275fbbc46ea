#include "compiler/package/Formula.h"

#include "compiler/package/Interface.h"

using mlir::tiny::ResultRole;

namespace tinyc::compiler {

Formula::Formula(const Manifest::Function &function) {
  const auto add = [&](abi::Term::Kind kind) -> Record<abi::Term> & {
    terms.emplace_back()->kind = kind;
    return terms.back();
  };
  llvm::StringMap<int64_t> pooled;
  for (const Manifest::Result &result : function.results) {
    if (result.role != ResultRole::Total && result.role != ResultRole::Average)
      continue;
    pooled[result.name] = std::ssize(terms);
    add(result.role == ResultRole::Total ? abi::Term::Total : abi::Term::Average)->offset =
        result.offset;
  }

  // The finished operands of a formula in postfix order are a stack, and leave just its value.
  const auto apply = [&](const std::variant<double, std::string> &symbol) {
    const auto *name = std::get_if<std::string>(&symbol);
    if (name && pooled.contains(*name))
      return reported.push_back(pooled.at(*name));
    if (name) {
      const abi::Operator &op = *abi::findOperator(*name);
      std::copy(reported.end() - op.operands, reported.end(), add(op.kind)->operands);
      reported.resize(reported.size() - op.operands);
    } else {
      add(abi::Term::Number)->number = std::get<double>(symbol);
    }
    reported.push_back(std::ssize(terms) - 1);
  };
  for (const ResultRole role : {ResultRole::Loss, ResultRole::Metric})
    for (const Manifest::Result &result : resultsOf(function, role)) {
      llvm::for_each(result.formula, apply);
      if (result.formula.empty()) {
        reported.push_back(std::ssize(terms));
        add(abi::Term::Average)->offset = result.offset;
      }
    }
}

} // namespace tinyc::compiler
