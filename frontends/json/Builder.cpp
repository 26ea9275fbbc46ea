#include "frontends/json/Builder.h"

#include "frontends/dsl/Frontend.h"
#include "frontends/json/Liveness.h"
#include "frontends/json/Paths.h"

namespace tinyc::json {
namespace {

class Builder {
public:
  Builder(const Graph &graph, const Source &source)
      : source(source), liveInTraining(findLiveNodes(graph, true)),
        liveOutside(findLiveNodes(graph, false)) {}

  void run(llvm::ArrayRef<Node> nodes) {
    for (const Node &node : nodes) {
      dsl::NodeScope scope(node.path, toDsl(node.place));
      try {
        node.op ? applyIfPossible(node) : run(node.body);
      } catch (const Error &error) {
        throw toDiagnostic(error, source).about(describePath(node.opName, node.path));
      } catch (Diagnostic &error) {
        if (node.op)
          error.about(describePath(node.opName, node.path));
        else
          error.note(node.place, describeCall(node.opName, node.path));
        throw;
      }
    }
  }

  std::vector<Named> collect(llvm::ArrayRef<Result> results) const {
    std::vector<Named> named;
    for (const Result &result : results) {
      tinyc::Place place = toDsl(result.value.place);
      dsl::NodeScope scope(result.name, place);
      named.push_back({result.name, toTensor(fetch(result.value)), place});
    }
    return named;
  }

private:
  /// A node that only the other mode uses need not fit this mode's batch. It is tried all the same,
  /// so that both modes declare the same parameters.
  void applyIfPossible(const Node &node) {
    bool mayFail = training() ? !liveInTraining.contains(&node)
                              : liveInTraining.contains(&node) && !liveOutside.contains(&node);
    try {
      apply(node);
    } catch (const std::exception &) {
      if (!mayFail)
        throw;
      values.resize(node.firstResult + node.resultCount);
    }
  }

  void apply(const Node &node) {
    Application application{{}, node.attributes, node.owner};
    for (const Reference &operand : operandsRead(node, training()))
      application.operands.push_back(fetch(operand));
    if (node.op->isLayer) {
      application.weight = readWeight(node.attributes["weight"], node.weight);
      application.bias = readWeight(node.attributes["bias"], node.bias);
    }
    for (Tensor result : node.op->apply(application))
      values.push_back(node.batchAxis && !training() ? batch_axis(result, *node.batchAxis)
                                                     : result);
    if (node.op->isLayer && node.namelessAt && !node.owner.is_shared)
      refuseState(node);
  }

  Weight readWeight(const Value &written, const std::optional<Reference> &tie) const {
    if (tie)
      return toTensor(fetch(*tie));
    if (written.isObject())
      return decode<ParameterOptions>(written);
    return written.isNull() || written.truth();
  }

  static void refuseState(const Node &node) {
    for (const char *role : {".weight", ".bias", ".running_mean"}) {
      if (!dsl::findState(node.owner.text + role))
        continue;
      if (node.namelessAt->offset == node.place.offset)
        fail(node.place, "a node that owns parameters needs a 'name'");
      fail(*node.namelessAt, "this call needs a 'name', since its block owns parameters");
    }
  }

  Operand fetch(const Reference &reference) const {
    Operand operand = fetchTarget(reference);
    if (reference.wholeBatches && !training())
      return whole_batches(operand, *reference.wholeBatches);
    return operand;
  }

  Operand fetchTarget(const Reference &reference) const {
    if (const size_t *position = std::get_if<size_t>(&reference.target))
      return values[*position];
    if (const Number *number = std::get_if<Number>(&reference.target))
      return *number;
    const auto &name = std::get<std::string>(reference.target);
    if (std::optional<Tensor> state = dsl::findState(name))
      return *state;
    auto [layer, role] = llvm::StringRef(name).rsplit('.');
    fail(reference.place, "the layer ", quote(layer), " owns no ", quote(role));
  }

  const Source &source;
  llvm::DenseSet<const Node *> liveInTraining, liveOutside;
  std::vector<Tensor> values;
};

} // namespace

Results build(const Graph &graph, const Source &source) {
  Builder builder(graph, source);
  builder.run(graph.nodes);
  Results results;
  results.place = toDsl((graph.loss ? *graph.loss : graph.outputs.front()).value.place);
  if (graph.loss) {
    results.loss = builder.collect(*graph.loss)[0].value;
    results.loss_name = graph.loss->name;
  }
  results.metrics = builder.collect(graph.metrics);
  if (!training())
    results.outputs = builder.collect(graph.outputs);
  return results;
}

Diagnostic toDiagnostic(const Error &error, const Source &source) {
  if (error.place.file != source.name())
    return {Location(source.name()), error.cause};
  return {Location(source, {error.place.line, error.place.column}), error.cause};
}

} // namespace tinyc::json
