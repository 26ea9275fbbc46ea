#include "compiler/graph/Graph.h"
#include "compiler/report/Facts.h"

namespace tinyc::compiler::report {
namespace {

struct Node {
  StringRef name;
  SetVector<StringRef> ops, state;
  SetVector<int64_t> inputs;
  Type type;
};

/// Empty for ops that only adapt one value to another.
StringRef wordFor(Operation *op) {
  return llvm::TypeSwitch<Operation *, StringRef>(op)
      .Case<tiny::UnaryOp, tiny::BinaryOp, tiny::ReduceOp>(
          [](auto typed) { return stringifyEnum(typed.getKind()); })
      .Case<tiny::BroadcastOp, tiny::BatchAxisOp, tiny::CheckOp, tiny::TrackOp, tiny::ControlOp,
            tiny::DetachOp, tiny::WholeBatchesOp>([](Operation *) { return ""; })
      .Default(op->getName().stripDialect());
}

/// What the results depend on, but for the optimizers' rates.
DenseSet<Operation *> forwardOpsOf(tiny::FunctionOp function) {
  DenseSet<Operation *> ops;
  for (auto result : function.getOps<tiny::ResultOp>())
    if (result.getRole() != tiny::ResultRole::Rate)
      ops.insert_range(ancestorsOf(result.getValue()));
  return ops;
}

llvm::json::Value toJson(const Node &node) {
  return llvm::json::Object{{"name", text(node.name)},
                            {"ops", llvm::json::Array(llvm::map_range(node.ops, text))},
                            {"state", llvm::json::Array(llvm::map_range(node.state, text))},
                            {"inputs", llvm::json::Array(node.inputs)},
                            {"type", textOf(node.type)}};
}

} // namespace

llvm::json::Array listNodes(tiny::FunctionOp function) {
  const DenseSet<Operation *> forward = forwardOpsOf(function);
  // A node's ops share its name or, if it has none, its place in the source.
  llvm::MapVector<const void *, Node> nodes;
  DenseMap<Operation *, int64_t> numbers;
  for (Operation &op : *function.getBody()) {
    if (!forward.contains(&op) || isa<tiny::ConstantOp, tiny::ReadOp>(op))
      continue;
    const StringRef name = nodeAt(op.getLoc());
    auto *entry =
        nodes.try_emplace(name.empty() ? op.getLoc().getAsOpaquePointer() : name.data()).first;
    const int64_t number = numbers[&op] = entry - nodes.begin();
    Node &node = entry->second;
    node.name = name;
    node.type = op.getResult(0).getType();
    if (const StringRef word = wordFor(&op); !word.empty())
      node.ops.insert(word);
    for (Value operand : op.getOperands()) {
      if (auto read = operand.getDefiningOp<tiny::ReadOp>())
        node.state.insert(read.getState());
      else if (const int64_t input = numbers.lookup_or(operand.getDefiningOp(), number);
               input != number)
        node.inputs.insert(input);
    }
  }
  return llvm::json::Array(llvm::map_range(llvm::make_second_range(nodes), toJson));
}

} // namespace tinyc::compiler::report
