#include "frontends/pt2/Invocation.h"

#include <cmath>

namespace tinyc::pt2 {

const Argument *Invocation::find(Key key) const {
  for (auto [position, argument] : llvm::enumerate(node.arguments))
    if (position == key.position || (!key.name.empty() && argument.first == key.name)) {
      isRead.set(position);
      return &argument.second;
    }
  return nullptr;
}

bool Invocation::has(Key key) const {
  const Argument *argument = find(key);
  return argument && !std::holds_alternative<std::monostate>(argument->value);
}

const Argument &Invocation::get(Key key) const {
  require(has(key), "this form of the op lacks the argument ",
          key.name.empty() ? compose(key.position + 1) : quote(key.name));
  return *find(key);
}

Alias *Invocation::findAlias(const Argument &argument) const {
  const auto *reference = std::get_if<Reference>(&argument.value);
  return reference ? frame.values.lookup(reference->name) : nullptr;
}

bool Invocation::isTensor(Key key) const { return has(key) && findAlias(get(key)); }

Alias &Invocation::alias(Key key) const {
  Alias *found = findAlias(get(key));
  require(found, "this form of the op has something else in the place of a tensor");
  return *found;
}

Tensor Invocation::tensor(Key key) const { return call.tensor(operand(key)); }

Tensor Invocation::ranked(Key key) const {
  Tensor x = tensor(key);
  return x.dim() == 0 ? unsqueeze(x, 0) : x;
}

Operand Invocation::operand(Key key, std::optional<Number> fallback) const {
  if (isTensor(key))
    return alias(key).read();
  const Number value = number(key, fallback);
  const auto *reference = has(key) ? std::get_if<Reference>(&get(key).value) : nullptr;
  if (reference && frame.sizes.followsBatch(frame.graph.numbers.at(reference->name)))
    return whole_batches(value, compose(quote(node.target), " uses the batch size as a number"));
  return value;
}

ArrayRef<Argument> Invocation::items(Key key) const {
  if (!has(key))
    return {};
  const auto *list = std::get_if<std::vector<Argument>>(&get(key).value);
  return list ? ArrayRef(*list) : ArrayRef(get(key));
}

std::vector<Tensor> Invocation::tensors(Key key) const {
  std::vector<Tensor> all;
  for (const Argument &item : items(key)) {
    Alias *own = findAlias(item);
    require(own || std::holds_alternative<std::monostate>(item.value),
            "a list of tensors holds something else");
    all.push_back(own && !own->layout.isEmpty() ? own->read() : Tensor());
  }
  return all;
}

Number Invocation::toNumber(const Argument &argument) const {
  if (const auto *number = std::get_if<Number>(&argument.value))
    return *number;
  const auto *reference = std::get_if<Reference>(&argument.value);
  const auto *text = std::get_if<std::string>(&argument.value);
  require(reference && frame.graph.numbers.contains(reference->name),
          "tinyc needs a real number where this has ", text ? quote(*text) : "a tensor or a list");
  return frame.sizes.evaluate(frame.graph.numbers.at(reference->name));
}

Number Invocation::number(Key key, std::optional<Number> fallback) const {
  return fallback && !has(key) ? *fallback : toNumber(get(key));
}

static int64_t toInteger(Number number) {
  require(!std::holds_alternative<double>(number.value), "tinyc needs an integer where this has ",
          number.as<double>());
  return number.as<int64_t>();
}

int64_t Invocation::integer(Key key, std::optional<int64_t> fallback) const {
  return toInteger(number(key, fallback));
}

double Invocation::real(Key key, std::optional<double> fallback) const {
  return number(key, fallback).as<double>();
}

Shape Invocation::integers(Key key, const Shape &fallback) const {
  Shape all;
  for (const Argument &item : items(key))
    all.push_back(toInteger(toNumber(item)));
  return all.empty() ? fallback : all;
}

std::vector<double> Invocation::reals(Key key) const {
  std::vector<double> all;
  for (const Argument &item : items(key))
    all.push_back(toNumber(item).as<double>());
  return all;
}

std::string Invocation::text(Key key, StringRef fallback) const {
  const auto *given = has(key) ? std::get_if<std::string>(&get(key).value) : nullptr;
  return given ? *given : fallback.str();
}

const Shape &Invocation::shape(size_t result) const {
  require(result < results.size(), "this form of the op has too few results");
  return results[result].shape;
}

DType Invocation::dtype() const {
  shape();
  return dtypeFor(results[0].type).value_or(DType::F32);
}

void Invocation::ignore(std::initializer_list<Key> keys) const {
  for (const Key &key : keys)
    find(key);
}

void Invocation::requireAllRead() const {
  // The graph states the result's type, and these others say where it lies.
  ignore({"dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking"});
  for (auto [position, argument] : llvm::enumerate(node.arguments))
    require((isRead[position] && argument.first != "out") ||
                std::holds_alternative<std::monostate>(argument.second.value),
            "tinyc lacks this form of the op, with the argument ", quote(argument.first));
}

} // namespace tinyc::pt2
