#include "compiler/layout/StateValues.h"

#include "compiler/nest/Dataflow.h"

using namespace mlir::tiny;

namespace tinyc::compiler {

StateValues::StateValues(ModuleOp module) {
  llvm::StringMap<Family *> byName;
  for (auto state : module.getOps<StateOp>()) {
    StringRef name = state.getSymName();
    const bool isOwn =
        state.isLoopVariable() ||
        llvm::is_contained({StateKind::Parameter, StateKind::Buffer}, state.getKind());
    Family *family = isOwn ? nullptr : byName.lookup(name.rsplit('/').first);
    if (!family || family->declarations.front().getType() != state.getType())
      family = &families.emplace_back();
    family->declarations.push_back(state);
    byName[name] = family;
  }
  // A tensor that one loop stacks and another walks joins their families.
  auto add = [&](Family *family, Value value) {
    Family *other = byValue.lookup(value);
    if (!other) {
      (byValue[value] = family)->values.push_back(value);
    } else if (other != family) {
      for (StateOp state : std::exchange(other->declarations, {}))
        (byName[state.getSymName()] = family)->declarations.push_back(state);
      for (Value member : std::exchange(other->values, {}))
        (byValue[member] = family)->values.push_back(member);
    }
  };
  for (auto function : module.getOps<FunctionOp>()) {
    for (auto read : function.getOps<ReadOp>())
      add(byName[read.getState()], read);
    for (auto write : function.getOps<WriteOp>())
      add(byName[write.getState()], originOf(write.getValue()));
    for (auto reduce : function.getOps<AllReduceOp>()) {
      Family *family = byName.lookup(reduce.getLike().value_or(""));
      family = family ? family : &families.emplace_back();
      add(family, originOf(reduce.getInput()));
      add(family, reduce);
    }
    for (auto repeat : function.getOps<RepeatOp>())
      for (auto [value, variable] : repeat.getBindings())
        add(byName[variable], originOf(value));
  }
}

StateValues::Family StateValues::familyOf(Value tensor) const {
  const Family *family = byValue.lookup(tensor);
  return family ? *family : Family{{}, {tensor}};
}

SmallVector<Value> StateValues::setType(Value tensor, RankedTensorType type) {
  const Family family = familyOf(tensor);
  for (StateOp state : family.declarations)
    state.setType(type);
  for (Value value : family.values) {
    value.setType(type);
    for (OpOperand &use : value.getUses())
      if (isa<kernel::YieldOp>(use.getOwner()))
        use.getOwner()->getParentOp()->getResult(use.getOperandNumber()).setType(type);
  }
  return family.values;
}

} // namespace tinyc::compiler
