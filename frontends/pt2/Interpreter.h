// Runs a program's graph on the DSL's tensors.

#pragma once

#include "frontends/pt2/OpTable.h"

#include <deque>

namespace tinyc::pt2 {

/// A node that cannot be imported does not stop it. Zeros stand in for its results, so that every
/// other such node is found too, and only those that matter are reported.
class Interpreter {
public:
  struct Settings {
    /// As in `Invocation`.
    bool keepsMode = false;
    /// Whether the stored tensors have 16 bits, so that casts to that type belong to the model.
    bool isHalfPrecision = false;
    /// Gives the model's name for a module's path.
    std::function<std::string(StringRef)> rename;
  };

  Interpreter(const dsl::Call &call, Settings settings)
      : call(call), settings(std::move(settings)) {}

  /// Makes `name` a tensor of its own. `value` may be undefined, as for an `Alias`.
  Alias &define(Frame &frame, const std::string &name, Tensor value);
  void run(Frame &frame);

  /// Throws an `Error` with a note for each failed node that any of these depend on.
  void requireSound(ArrayRef<Alias *> results, StringRef path) const;

private:
  struct Fault {
    const Node *node;
    std::string cause;
    /// How many more nodes failed alike, on the same line.
    int64_t repeats = 0;
  };

  void visit(Frame &frame, const Node &node);
  void apply(Frame &frame, const Node &node);
  void applyNumeric(Frame &frame, const Node &node);
  void runRegion(Frame &frame, const Node &node, bool hasGradients);
  std::vector<Alias *> view(const Op &op, In in, bool copies);
  std::vector<Alias *> compute(const Op &op, In in, bool isInPlace);
  Tensor guardShortBatches(In in, Tensor result) const;
  void fail(Frame &frame, const Node &node, const std::string &cause);

  const dsl::Call &call;
  const Settings settings;
  std::deque<Alias> aliases;
  std::vector<Fault> faults;
  /// Those that count whatever uses their results.
  llvm::SmallBitVector effects;
  /// False under `torch.no_grad`.
  bool recordsGradients = true;
};

} // namespace tinyc::pt2
