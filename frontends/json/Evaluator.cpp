#include "frontends/json/Evaluator.h"

#include "frontends/json/Arithmetic.h"
#include "frontends/json/Diagnostic.h"
#include "frontends/json/Limits.h"

namespace tinyc::json {
namespace {

/// `result`, which `cause` helped to choose.
Value decidedBy(const Value &cause, Value result) {
  if (cause.dependsOnBatch())
    result.batch = {.other = true};
  return result;
}

Value lookUp(const Expression &name, const Bindings &scope) {
  if (const Value *value = scope.find(name.token))
    return *value;
  if (scope.pending.find(name.token))
    fail(name.place, quote(name.token), " has no value yet; a value can use only those above it");
  if (name.token == "index")
    fail(name.place, "'index' exists only in the attributes and the 'if' of a node with 'repeat'");
  std::vector<llvm::StringRef> known = scope.names();
  for (llvm::StringRef literal : {"true", "false"})
    if (name.token.equals_insensitive(literal))
      known = {literal};
  fail(name.place, "unknown name ", quote(name.token), suggest(name.token, known));
}

} // namespace

const Value *Bindings::find(llvm::StringRef name) const {
  if (auto found = values.find(name); found != values.end())
    return &found->second;
  return parent ? parent->find(name) : nullptr;
}

std::vector<llvm::StringRef> Bindings::names() const {
  std::vector<llvm::StringRef> result = parent ? parent->names() : std::vector<llvm::StringRef>();
  llvm::append_range(result, values.keys());
  llvm::sort(result);
  result.erase(llvm::unique(result), result.end());
  return result;
}

Value Evaluator::resolve(const Value &value, const Bindings &scope) {
  Value result = substitute(value, scope);
  spend(result.count(), value.place);
  return result;
}

void Evaluator::checkSyntax(const Value &value) {
  if (value.isExpression()) {
    parsed(value);
  } else if (value.holdsExpression() && value.isList()) {
    for (const Value &item : value.items())
      checkSyntax(item);
  } else if (value.holdsExpression()) {
    for (const Member &member : value.members())
      checkSyntax(member.value);
  }
}

void Evaluator::spend(int64_t work, Place place) {
  spent += work;
  if (spent > limits::work)
    fail(place, "the model's attributes and expressions expand to more than the limit of ",
         limits::work, " values and bytes");
}

const Expression &Evaluator::parsed(const Value &string) {
  const char *key = string.text().data();
  auto found = expressions.find(key);
  if (found == expressions.end())
    found = expressions.emplace(key, Expression::parse(string)).first;
  spend(std::ssize(string.text()), string.place);
  return found->second;
}

Value Evaluator::substitute(const Value &value, const Bindings &scope) {
  if (!value.holdsExpression())
    return value;
  if (value.isExpression())
    return evaluate(parsed(value), scope).at(value.place);
  if (value.isList()) {
    std::vector<Value> items;
    items.reserve(value.items().size());
    for (const Value &item : value.items())
      items.push_back(substitute(item, scope));
    return Value::list(std::move(items), value.place);
  }
  std::vector<Member> members = value.members();
  for (Member &member : members)
    member.value = substitute(member.value, scope);
  return Value::object(std::move(members), value.place);
}

Value Evaluator::evaluate(const Expression &expression, const Bindings &scope) {
  using enum Expression::Kind;
  auto operand = [&](size_t i) { return evaluate(expression.operands[i], scope); };
  switch (expression.kind) {
  case Literal:
    return expression.literal;
  case Name:
    return lookUp(expression, scope);
  case Sign:
    return applySign(expression.token, operand(0), expression.place);
  case Arithmetic: {
    Value lhs = operand(0);
    return calculate(lhs, expression.token, operand(1), expression.place);
  }
  case Comparison:
  case ChainedComparison:
    return evaluateComparison(expression, scope).first;
  case Not: {
    Value value = operand(0);
    return decidedBy(value, !value.truth());
  }
  case And:
  case Or: {
    Value lhs = operand(0);
    return decidedBy(lhs, lhs.truth() == (expression.kind == And) ? operand(1) : lhs);
  }
  case Conditional: {
    Value condition = operand(1);
    return decidedBy(condition, operand(condition.truth() ? 0 : 2));
  }
  }
  llvm_unreachable("unknown kind of expression");
}

std::pair<Value, Value> Evaluator::evaluateComparison(const Expression &expression,
                                                      const Bindings &scope) {
  auto [before, lhs] = expression.kind == Expression::Kind::ChainedComparison
                           ? evaluateComparison(expression.operands[0], scope)
                           : std::pair(Value(true), evaluate(expression.operands[0], scope));
  if (!before.truth())
    return {before, lhs};
  Value rhs = evaluate(expression.operands[1], scope);
  spend(rhs.count(), expression.place);
  Value result = compare(lhs, expression.token, rhs, expression.place);
  return {decidedBy(before, decidedBy(lhs, decidedBy(rhs, result))), rhs};
}

} // namespace tinyc::json
