#include "compiler/layout/StateValues.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

StateValues::StateValues(ModuleOp module) {
  llvm::StringMap<Family *> byName;
  for (auto state : module.getOps<StateOp>()) {
    StringRef name = state.getSymName();
    const bool isOwn =
        llvm::is_contained({StateKind::Parameter, StateKind::Buffer}, state.getKind());
    Family *family = isOwn ? nullptr : byName.lookup(name.rsplit('/').first);
    if (!family || family->declarations.front().getType() != state.getType())
      family = &families[name];
    family->declarations.push_back(state);
    byName[name] = family;
  }
  auto add = [&](StringRef name, Value value) {
    (familyOf[value] = byName[name])->values.push_back(value);
  };
  for (auto function : module.getOps<FunctionOp>()) {
    for (auto read : function.getOps<ReadOp>())
      add(read.getState(), read);
    for (auto write : function.getOps<WriteOp>())
      add(write.getState(), write.getValue());
  }
}

SmallVector<Value> StateValues::setType(Value tensor, RankedTensorType type) {
  Family alone{{}, {tensor}};
  Family *family = familyOf.lookup_or(tensor, &alone);
  for (StateOp state : family->declarations)
    state.setType(type);
  for (Value value : family->values)
    value.setType(type);
  return family->values;
}

} // namespace tinyc::compiler
