// A model's graph with its expressions evaluated, its repeats and blocks expanded and its names
// resolved. Making one calls no DSL op, so a graph that is over the limits is refused quickly.

#pragma once

#include "frontends/json/Config.h"

namespace tinyc::json {

/// An operand, once its name is resolved.
struct Reference {
  /// The position of a result among those of all nodes, a number, or the full name of a layer's
  /// parameter or buffer.
  std::variant<size_t, Number, std::string> target;
  Place place;
  /// Why the value is right only for whole batches, if it is.
  std::shared_ptr<const std::string> wholeBatches{};
};

/// One application of an op, or one call of a block. A loop is both: the inputs of its body take
/// the next positions among the results, then come the body's, and its own last.
struct Node {
  /// Null for a call.
  const Op *op = nullptr;
  llvm::StringRef opName;
  /// Its full name. One without a name of its own has "#position" there.
  std::string path;
  Place place;
  std::vector<Reference> operands;
  Value attributes;
  /// The positions of its results among those of all nodes.
  size_t firstResult = 0, resultCount = 1;
  /// The prefix of its parameters and buffers.
  Name owner = "";
  /// If set, this node or a call around it has no name, and so it may own nothing.
  std::optional<Place> namelessAt;
  /// The values that its attributes name.
  std::vector<std::pair<llvm::StringRef, Reference>> links;
  /// The axis of its result that its attributes size by the batch.
  std::optional<int64_t> batchAxis;
  /// The nodes of a call or of a loop, and whether the backward pass computes them again.
  std::vector<Node> body;
  bool isRecomputed = false;
  /// What a loop's body gives: the next carries, and then the values to stack.
  std::vector<Reference> yields;
};

struct Result {
  std::string name;
  Reference value;
};

struct Graph {
  /// The inputs and the free parameters come first.
  std::vector<Node> nodes;
  std::optional<Result> loss;
  /// In place of `loss`, those of the phases.
  std::vector<Result> losses;
  std::vector<Result> metrics, outputs;
};

/// `train`, or `evaluate` in its place, and `outputs` are the file's, evaluated and checked. Throws
/// a `Diagnostic`.
Graph expandGraph(Document &document, const Mode &mode, const Value &train, const Value &outputs);

} // namespace tinyc::json
