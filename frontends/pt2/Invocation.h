// One node, as the op that it names sees it.

#pragma once

#include "frontends/dsl/Call.h"
#include "frontends/pt2/Alias.h"
#include "frontends/pt2/Sizes.h"

namespace tinyc::pt2 {

/// The values of one graph so far.
struct Frame {
  const Graph &graph;
  const Sizes &sizes;
  llvm::StringMap<Alias *> values{};
};

/// An argument, by its name in PyTorch's schema, or for one that is always given by its position.
struct Key {
  Key(int position) : position(position) {}
  Key(const char *name) : name(name) {}

  size_t position = SIZE_MAX;
  StringRef name;
};

/// An op must look at every argument that the node has. It is refused otherwise, so that no
/// overload and no option is ever ignored.
class Invocation {
public:
  Invocation(const dsl::Call &call, const Frame &frame, const Node &node, ArrayRef<Layout> results,
             bool keepsMode)
      : call(call), node(node), results(results), keepsMode(keepsMode), frame(frame),
        isRead(node.arguments.size()) {}

  /// Whether it is given, and not `None`.
  bool has(Key key) const;
  bool isTensor(Key key) const;
  Alias &alias(Key key) const;
  Tensor tensor(Key key = 0) const;
  /// Undefined for `None`.
  Tensor optional(Key key) const { return has(key) ? tensor(key) : Tensor(); }
  Operand operand(Key key, std::optional<Number> fallback = {}) const;
  /// `None`, and a tensor without elements, is undefined in it.
  std::vector<Tensor> tensors(Key key) const;

  Number number(Key key, std::optional<Number> fallback = {}) const;
  int64_t integer(Key key, std::optional<int64_t> fallback = {}) const;
  double real(Key key, std::optional<double> fallback = {}) const;
  bool flag(Key key, bool fallback = false) const { return number(key, fallback).as<bool>(); }
  /// Takes one integer too.
  Shape integers(Key key, const Shape &fallback = {}) const;
  std::vector<double> reals(Key key) const;
  std::string text(Key key, StringRef fallback = "") const;

  /// The first operand in the result's type, and with an axis if it is a scalar.
  Tensor converted() const { return to(tensor(), dtype()); }
  Tensor ranked(Key key = 0) const;
  /// What the graph says of a result.
  const Shape &shape(size_t result = 0) const;
  DType dtype() const;
  /// For arguments that only decide that shape, or that change no result.
  void ignore(std::initializer_list<Key> keys) const;
  void ignoreAll() const { isRead.set(); }
  void requireAllRead() const;

  /// Whether an op with this `train` flag acts as in training here.
  bool trains(bool flag) const { return flag && (keepsMode || training()); }

  const dsl::Call &call;
  const Node &node;
  const ArrayRef<Layout> results;
  /// Whether the program stays in the mode that it was exported in.
  const bool keepsMode;

private:
  /// Null if it is absent.
  const Argument *find(Key key) const;
  const Argument &get(Key key) const;
  Alias *findAlias(const Argument &argument) const;
  Number toNumber(const Argument &argument) const;
  ArrayRef<Argument> items(Key key) const;

  const Frame &frame;
  mutable llvm::SmallBitVector isRead;
};

} // namespace tinyc::pt2
