#pragma once

#include "frontends/json/Evaluator.h"
#include "frontends/json/OpTable.h"

#include "llvm/ADT/DenseSet.h"

namespace tinyc::json {

struct Block {
  std::vector<Value> inputs;
  /// From names to defaults, which are null for those that a call must give.
  Value args;
  Value graph;
  /// All of it, as it is written.
  Value definition;
};

/// What a node's `op` can name: an op of the table or a block of the file.
struct Callee {
  llvm::StringRef name;
  const Op *op = nullptr;
  std::optional<Block> block;
  std::vector<Field> attributes;
  /// From the file's `defaults`.
  Value defaults;
};

/// A parsed model file, with the checks that need no expression evaluated. All its methods throw
/// a `Diagnostic` for a fault.
class Document {
public:
  explicit Document(const Source &source);

  const Value &root() const { return top; }
  const Value &operator[](llvm::StringRef key) const { return top[key]; }

  /// What `op`, a checked string, names.
  const Callee &callee(const Value &op);

  /// Checks that `node` has an `op`, and the types of its keys that are not attributes.
  void checkKeys(const Value &node);
  /// Checks the attributes of `node` as they are written.
  void checkAttributes(const Value &node, const Callee &callee);
  /// Checks the nodes of all blocks, since those of a block that is not called are not expanded.
  void checkBlocks();

  Evaluator evaluator;

private:
  void addBlock(const Member &definition);
  void addDefaults(const Member &defaults);
  Callee &find(llvm::StringRef name, Place place);

  Value top;
  llvm::StringMap<Callee> callees;
  llvm::DenseSet<std::pair<const Value *, const Callee *>> checked;
};

/// Refuses a name that operands could not refer to.
void checkName(llvm::StringRef name, Place place);

} // namespace tinyc::json
