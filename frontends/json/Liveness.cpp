#include "frontends/json/Liveness.h"

#include "llvm/ADT/StringSet.h"

namespace tinyc::json {
namespace {

struct BackwardWalk {
  void use(const Reference &reference) {
    if (const size_t *position = std::get_if<size_t>(&reference.target))
      results.insert(*position);
    else if (const std::string *state = std::get_if<std::string>(&reference.target))
      owners.insert(llvm::StringRef(*state).rsplit('.').first);
  }

  bool isUsed(const Node &node) const {
    if (node.op->hasEffect && inTraining)
      return true;
    if (node.op->isLayer && !node.owner.is_shared && owners.contains(node.owner.text))
      return true;
    return llvm::any_of(llvm::seq(node.firstResult, node.firstResult + node.resultCount),
                        [&](size_t position) { return results.contains(position); });
  }

  void visit(llvm::ArrayRef<Node> nodes) {
    for (const Node &node : llvm::reverse(nodes)) {
      if (node.op && isUsed(node)) {
        live.insert(&node);
        owners.insert(node.owner.text);
        for (const Reference &operand :
             llvm::concat<const Reference>(operandsRead(node, inTraining), node.yields))
          use(operand);
        for (const auto &[attribute, value] : node.links)
          use(value);
      }
      visit(node.body);
    }
  }

  bool inTraining;
  llvm::DenseSet<size_t> results{};
  /// The layers whose parameters or buffers are used.
  llvm::StringSet<> owners{};
  llvm::DenseSet<const Node *> live{};
};

} // namespace

llvm::ArrayRef<Reference> operandsRead(const Node &node, bool inTraining) {
  llvm::ArrayRef<Reference> operands = node.operands;
  return node.op->choosesByMode ? operands.slice(inTraining ? 0 : 1, 1) : operands;
}

llvm::DenseSet<const Node *> findLiveNodes(const Graph &graph, bool inTraining) {
  BackwardWalk walk{inTraining};
  if (graph.loss)
    walk.use(graph.loss->value);
  for (const Result &reported : llvm::concat<const Result>(graph.losses, graph.metrics))
    walk.use(reported.value);
  if (!inTraining)
    for (const Result &output : graph.outputs)
      walk.use(output.value);
  walk.visit(graph.nodes);
  return std::move(walk.live);
}

} // namespace tinyc::json
