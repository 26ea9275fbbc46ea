// What passes ask of a function's graph of ops.

#pragma once

#include "compiler/Passes.h"
#include "dialects/tiny/GraphBuilder.h"
#include "dialects/tiny/Locations.h"

namespace tinyc::compiler {

using tiny::nodeAt;

/// On a contraction: the arithmetic of the convolution that it stands for, if that is not its own.
/// On a function: the sum over its contractions.
constexpr StringLiteral flopsName = "flops";

/// The ops of one kind, in a list that survives changes to the function.
template <typename Op>
SmallVector<Op> opsOf(tiny::FunctionOp function) {
  return llvm::to_vector(function.getOps<Op>());
}

inline int64_t productOf(ArrayRef<int64_t> numbers) { return llvm::product_of(numbers); }

template <typename Number>
bool holds(tiny::Predicate predicate, Number a, Number b) {
  return std::array{
      a == b, a != b, (a < b), a <= b, (a > b), a >= b}[llvm::to_underlying(predicate)];
}

tiny::ModelOp modelOf(ModuleOp module);
inline tiny::ModelOp modelOf(tiny::FunctionOp function) { return modelOf(function.getParentOp()); }

/// Null if the function has none.
tiny::ResultOp lossOf(tiny::FunctionOp function);

/// Whether `function` is a step of several batches: parts that accumulate, or those of several
/// ranks.
inline bool hasSeveralBatches(tiny::FunctionOp function) {
  return function.getKind() == tiny::FunctionKind::Step &&
         (function.getDistributed() || modelOf(function).getAccumulate() > 1);
}

/// Adds one part's `value` to an accumulator, which the step's first part starts afresh.
void accumulate(tiny::GraphBuilder &b, FlatSymbolRefAttr accumulator, Value value);

/// The functions that run in one process, or on several ranks. A training function without a twin
/// is among both.
SmallVector<tiny::FunctionOp> functionsOf(ModuleOp module, bool distributed);

/// The ops of `value`'s block that it depends on, its own included.
SetVector<Operation *> ancestorsOf(Value value);

/// The names of the inputs that `value` depends on, in the order that they are declared.
SmallVector<StringRef> inputsOf(Value value);

void eraseUnusedOps(tiny::FunctionOp function);
void eraseRepeatedOps(tiny::FunctionOp function);

void replace(Operation *op, ValueRange values);

/// What `count` comes to, once short batches have been dealt with.
Value constantOf(tiny::CountOp count);

/// Copies an update rule to the builder's place, and gives what it yields for `arguments`.
SmallVector<Value> applyRule(OpBuilder &builder, Block &rule, ValueRange arguments);

/// The list of entries along the first axis that `scatter` adds whole entries to, as the gradient
/// of a lookup does; null if it does anything else.
Value entriesAddedBy(tiny::ScatterOp scatter);

/// `first_max` and `argmax` look for the largest element, as `max` does.
kernel::Combiner combinerOf(tiny::ReduceKind kind);

} // namespace tinyc::compiler
