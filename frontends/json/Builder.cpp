#include "frontends/json/Builder.h"

#include "frontends/dsl/Frontend.h"
#include "frontends/json/Liveness.h"
#include "frontends/json/Paths.h"

namespace tinyc::json {
namespace {

class Builder {
public:
  Builder(const Graph &graph, const Source &source, Archives &archives)
      : source(source), archives(archives), liveInTraining(findLiveNodes(graph, true)),
        liveOutside(findLiveNodes(graph, false)) {}

  void run(llvm::ArrayRef<Node> nodes) {
    for (const Node &node : nodes) {
      dsl::NodeScope scope(node.path, toDsl(node.place));
      try {
        node.op ? applyIfPossible(node) : runBody(node);
      } catch (const Error &error) {
        throw toDiagnostic(error, source).about(describePath(node.opName, node.path));
      } catch (Diagnostic &error) {
        if (node.op && !node.op->isLoop)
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
      node.op->isLoop ? runLoop(node) : apply(node);
    } catch (const std::exception &) {
      if (!mayFail)
        throw;
      values.resize(node.firstResult + node.resultCount);
    }
  }

  void apply(const Node &node) {
    Application application{{}, node.attributes, archives, node.owner};
    for (const Reference &operand : operandsRead(node, training()))
      application.operands.push_back(fetch(operand));
    for (const auto &[attribute, value] : node.links)
      application.linked[attribute] = toTensor(fetch(value));
    for (Tensor result : node.op->apply(application))
      values.push_back(node.batchAxis && !training() ? batch_axis(result, *node.batchAxis)
                                                     : result);
    if (node.op->isLayer && node.namelessAt && !node.owner.is_shared)
      refuseState(node);
  }

  void runBody(const Node &call) {
    std::optional<Recompute> mark;
    if (call.isRecomputed)
      mark.emplace();
    run(call.body);
  }

  void runLoop(const Node &loop) {
    auto fetchAll = [&](llvm::ArrayRef<Reference> references) {
      std::vector<Tensor> tensors;
      for (const Reference &reference : references)
        tensors.push_back(toTensor(fetch(reference)));
      return tensors;
    };
    const size_t carries = loop.attributes["carry"].items().size();
    const llvm::ArrayRef<Reference> operands = loop.operands, yields = loop.yields;
    auto body = [&](const std::vector<Tensor> &carry, const std::vector<Tensor> &entries) {
      llvm::append_range(values, llvm::concat<const Tensor>(carry, entries));
      runBody(loop);
      return Scanned{fetchAll(yields.take_front(carries)), fetchAll(yields.drop_front(carries))};
    };
    const std::vector<Tensor> initial = fetchAll(operands.take_front(carries));
    const Scanned scanned = scan(initial, fetchAll(operands.drop_front(carries)), body,
                                 scanOptions().read(loop.attributes));
    llvm::append_range(values, llvm::concat<const Tensor>(scanned.carry, scanned.stacked));
  }

  static void refuseState(const Node &node) {
    for (const char *role : {".weight", ".bias", ".running_mean", ".weight_ih_l0"}) {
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
  Archives &archives;
  llvm::DenseSet<const Node *> liveInTraining, liveOutside;
  std::vector<Tensor> values;
};

} // namespace

Results build(const Graph &graph, const Source &source, Archives &archives) {
  Builder builder(graph, source, archives);
  builder.run(graph.nodes);
  Results results;
  const std::vector<Result> &others = graph.losses.empty() ? graph.outputs : graph.losses;
  results.place = toDsl((graph.loss ? *graph.loss : others.front()).value.place);
  results.losses = builder.collect(graph.losses);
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
  const LineAndColumn position = {error.place.line, error.place.column};
  const bool isArchive = position.line == 0 && !error.place.file.empty();
  Diagnostic diagnostic(error.place.file == source.name()
                            ? Location(source, position)
                            : Location(isArchive ? error.place.file : source.name()),
                        error.cause);
  for (const auto &[place, text] : error.notes)
    diagnostic.list(
        Location(place.file.empty() ? source.name() : place.file, {place.line, place.column}),
        text);
  return diagnostic;
}

} // namespace tinyc::json
