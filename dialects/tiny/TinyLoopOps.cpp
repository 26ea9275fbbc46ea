// Verifiers and accessors of the ops in TinyLoopOps.td.

#include "dialects/tiny/Scan.h"

using namespace mlir;
using namespace mlir::tiny;

LogicalResult ScanOp::verifyRegions() {
  SmallVector<Type> arguments(getCarries().getTypes()), results = arguments;
  for (Value sequence : getSequences()) {
    if (rankOf(sequence) == 0 || shapeOf(sequence).front() != getLength())
      return emitOpError() << "of length " << getLength() << " cannot walk " << sequence.getType();
    arguments.push_back(entryType(sequence));
  }
  llvm::append_range(arguments, getInvariants().getTypes());
  if (!llvm::equal(getBody()->getArgumentTypes(), arguments))
    return emitOpError() << "needs a body that takes " << ArrayRef(arguments);
  if (!isa<YieldOp>(getBody()->back()) || getYielded().size() < getCarries().size() ||
      getNextCarries().getTypes() != getCarries().getTypes())
    return emitOpError() << "needs a body that first yields " << getCarries().getTypes();
  for (Value value : getStackedValues())
    results.push_back(stackType(value, getLength()));
  if (!llvm::equal(getResultTypes(), results))
    return emitOpError() << "should give " << ArrayRef(results);
  return success();
}

FunctionOp RepeatOp::getBodyFunction() {
  for (auto function : (*this)->getParentOfType<ModuleOp>().getOps<FunctionOp>())
    if (function.getLabelAttr() == getCalleeAttr())
      return function;
  return {};
}

SmallVector<std::pair<Value, StringAttr>> RepeatOp::getBindings() {
  SmallVector<std::pair<Value, StringAttr>> bindings;
  auto bind = [&](ValueRange values, ArrayAttr variables) {
    for (auto [value, variable] : llvm::zip(values, variables.getAsRange<FlatSymbolRefAttr>()))
      bindings.emplace_back(value, variable.getAttr());
  };
  bind(getInputs(), getInputVariables());
  bind(getResults(), getResultVariables());
  return bindings;
}

LogicalResult RepeatOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (!getBodyFunction())
    return emitOpError("names the missing body ") << getCalleeAttr();
  if (getInputs().size() != getInputVariables().size() ||
      getNumResults() != getResultVariables().size())
    return emitOpError("needs a variable for each input and each result");
  for (auto [value, name] : getBindings()) {
    auto variable = symbols.lookupNearestSymbolFrom<StateOp>(*this, name);
    if (!variable || !variable.isLoopVariable() || variable.getType() != value.getType())
      return emitOpError() << "needs " << name << " to be a variable of " << value.getType();
  }
  return success();
}
