#include "compiler/layout/StateValues.h"

#include "compiler/nest/Dataflow.h"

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
      family = &families.emplace_back();
    family->declarations.push_back(state);
    byName[name] = family;
  }
  auto add = [&](Family *family, Value value) {
    (familyOf[value] = family)->values.push_back(value);
  };
  for (auto function : module.getOps<FunctionOp>()) {
    for (auto read : function.getOps<ReadOp>())
      add(byName[read.getState()], read);
    for (auto write : function.getOps<WriteOp>())
      add(byName[write.getState()], write.getValue());
    for (auto reduce : function.getOps<AllReduceOp>()) {
      Family *family = byName.lookup(reduce.getLike().value_or(""));
      family = family ? family : &families.emplace_back();
      add(family, originOf(reduce.getInput()));
      add(family, reduce);
    }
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
