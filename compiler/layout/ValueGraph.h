#pragma once

#include "compiler/layout/StateValues.h"

namespace tinyc::compiler {

/// What flows into what, through a module's nests, tensors and loops. Its nodes are the scalars of
/// the nests' bodies, and one tensor for each family.
class ValueGraph {
public:
  using Set = DenseSet<Value>;
  using Test = function_ref<bool(Value)>;

  ValueGraph(ModuleOp module, const StateValues &state);

  ArrayRef<Value> nodes() const { return all.getArrayRef(); }
  ArrayRef<Value> after(Value node) const { return edgesOf(successors, node); }
  ArrayRef<Value> before(Value node) const { return edgesOf(predecessors, node); }

  /// The seeds, and all that follows from them or leads to them by nodes that pass `enters`.
  Set downstream(Test isSeed, Test enters) const { return reach(successors, isSeed, enters); }
  Set upstream(Test isSeed, Test enters) const { return reach(predecessors, isSeed, enters); }

private:
  using Edges = DenseMap<Value, SmallVector<Value, 2>>;

  static ArrayRef<Value> edgesOf(const Edges &edges, Value node);
  Set reach(const Edges &edges, Test isSeed, Test enters) const;

  SetVector<Value> all;
  Edges successors, predecessors;
};

} // namespace tinyc::compiler
