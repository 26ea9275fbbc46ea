// A later phase of a step sees the updates of the earlier ones.

#pragma once

#include "frontends/dsl/Trace.h"

#include <set>

namespace tinyc::dsl {

/// Whether this is the first step or one of every so many after it, as an `i1` scalar.
Value isDue(tiny::GraphBuilder &b, int64_t every);

/// Computes values of the model's graph from changed parameters. An op is copied only if one of its
/// operands differs from the last time, so what two phases have in common is computed once.
class Reevaluation {
public:
  explicit Reevaluation(Trace &trace) : trace(trace) {}

  /// From now on, the graph's `original` has the value `current`.
  void rebind(Value original, Value current) {
    latest.map(original, current);
    instances.erase(original.getDefiningOp());
  }

  /// What `original` is now, for a use that counts in every so many steps.
  Value evaluate(Value original, int64_t every);

  /// Keeps running statistics still in the steps in which no use of their layer counts.
  void gateTracks();

private:
  /// An op of the graph, or its newest copy, with the values that it was given.
  struct Instance {
    mlir::Operation *op;
    llvm::SmallVector<Value> inputs;
  };

  void update(mlir::Operation *original, int64_t every);

  Trace &trace;
  mlir::IRMapping latest;
  llvm::DenseMap<mlir::Operation *, Instance> instances;
  llvm::MapVector<tiny::TrackOp, std::set<int64_t>> periods;
};

} // namespace tinyc::dsl
