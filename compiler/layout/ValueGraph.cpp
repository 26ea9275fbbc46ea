#include "compiler/layout/ValueGraph.h"

#include "compiler/nest/Dataflow.h"

using namespace mlir::kernel;

namespace tinyc::compiler {

ValueGraph::ValueGraph(ModuleOp module, const StateValues &state) {
  auto nodeOf = [&](Value value) {
    if (isa<TensorType>(value.getType()))
      value = state.familyOf(originOf(value)).values.front();
    all.insert(value);
    return value;
  };
  module.walk([&](NestOp nest) {
    for (Operation &op : *nest.getBody()) {
      if (isa<AttentionOp>(op))
        continue;
      auto store = dyn_cast<StoreOp>(op);
      Value to = nodeOf(store                ? nest.getResult(store.getTarget())
                        : isa<ScatterOp>(op) ? nest.getResult(0)
                                             : op.getResult(0));
      for (Value from : llvm::map_range(op.getOperands(), nodeOf)) {
        successors[from].push_back(to);
        predecessors[to].push_back(from);
      }
    }
  });
}

ArrayRef<Value> ValueGraph::edgesOf(const Edges &edges, Value node) {
  const auto found = edges.find(node);
  return found == edges.end() ? ArrayRef<Value>() : ArrayRef(found->second);
}

ValueGraph::Set ValueGraph::reach(const Edges &edges, Test isSeed, Test enters) const {
  SmallVector<Value> pending = llvm::filter_to_vector(all, isSeed);
  Set reached(pending.begin(), pending.end());
  while (!pending.empty())
    for (Value next : edgesOf(edges, pending.pop_back_val()))
      if (enters(next) && reached.insert(next).second)
        pending.push_back(next);
  return reached;
}

} // namespace tinyc::compiler
