#pragma once

#include "frontends/json/Expression.h"

#include "llvm/ADT/StringMap.h"

#include <unordered_map>

namespace tinyc::json {

/// The names that expressions can use: its own, then its parent's.
class Bindings {
public:
  explicit Bindings(const Bindings *parent = nullptr) : parent(parent) {}

  void define(llvm::StringRef name, Value value) { values[name] = std::move(value); }
  const Value *find(llvm::StringRef name) const;
  std::vector<llvm::StringRef> names() const;

  /// The object whose members are being defined in order, for the error about a later one.
  Value pending;

private:
  const Bindings *parent;
  llvm::StringMap<Value> values;
};

/// Evaluates expressions, within the limit on work. The values that it is given must outlive it.
class Evaluator {
public:
  /// `value` with each expression in it replaced by its result.
  Value resolve(const Value &value, const Bindings &scope);

  /// Refuses syntax errors, in expressions that may never be evaluated.
  void checkSyntax(const Value &value);

  /// Counts towards the limit.
  void spend(int64_t work, Place place);
  /// The limit holds for each expansion of the graph.
  void restartCount() { spent = 0; }

private:
  const Expression &parsed(const Value &string);
  Value substitute(const Value &value, const Bindings &scope);
  Value evaluate(const Expression &expression, const Bindings &scope);
  /// The result, and the last operand, which a chain goes on from.
  std::pair<Value, Value> evaluateComparison(const Expression &expression, const Bindings &scope);

  /// By the address of the string's text.
  std::unordered_map<const char *, Expression> expressions;
  int64_t spent = 0;
};

} // namespace tinyc::json
