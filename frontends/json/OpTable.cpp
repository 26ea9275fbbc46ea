#include "frontends/json/OpTable.h"

#include "frontends/json/Diagnostic.h"

namespace tinyc::json {

const OpTable &OpTable::get() {
  static const OpTable table = [] {
    OpTable result;
    addTensorOps(result);
    addIndexingOps(result);
    addNetworkOps(result);
    addDetectionOps(result);
    addImport(result);
    return result;
  }();
  return table;
}

Op &Op::linking(llvm::StringRef attribute, std::optional<Type> type) {
  links.push_back(attribute);
  attributes.push_back({attribute, type ? std::move(*type) : Type(Type::Kind::String).orNull()});
  return *this;
}

Op &Op::giving(std::vector<std::string> names) {
  countResults = [count = std::ssize(names)](const Value &) { return count; };
  nameResult = [names = std::move(names)](int64_t index) { return names[index]; };
  return *this;
}

Tensor Application::tensor(llvm::StringRef attribute) const {
  const Value &written = attributes[attribute];
  return written.isString() || written.isNull() ? linked.lookup(attribute) : toConstant(written);
}

Weight Application::weight(llvm::StringRef attribute) const {
  const Value &written = attributes[attribute];
  if (written.isString())
    return linked.lookup(attribute);
  if (written.isObject())
    return decode<ParameterOptions>(written);
  return written.isNull() || written.truth();
}

std::vector<Tensor> Application::tensors(size_t first) const {
  std::vector<Tensor> all;
  llvm::transform(llvm::drop_begin(operands, first), std::back_inserter(all), toTensor);
  return all;
}

/// Appends the numbers in `value`, which must have the shape `shape`.
static void flattenInto(std::vector<Number> &numbers, const Value &value,
                        llvm::ArrayRef<int64_t> shape) {
  if (shape.empty() ? value.isList() : !value.isList() || std::ssize(value.items()) != shape[0])
    fail(value.place, "the rows of 'value' differ in length: expected ",
         shape.empty() ? "a number" : compose("a list of ", shape[0]), ", not ", value.show());
  if (shape.empty())
    return numbers.push_back(toNumber(value));
  for (const Value &item : value.items())
    flattenInto(numbers, item, shape.drop_front());
}

Tensor toConstant(const Value &value, const std::optional<Shape> &shape, DType dtype) {
  if (!value.isList())
    return constant({toNumber(value)}, shape.value_or(Shape()), dtype);
  Shape written;
  for (const Value *first = &value; first->isList(); first = first->items().data()) {
    if (first->items().empty())
      fail(first->place, "'value' cannot be an empty list: every size is at least 1");
    written.push_back(std::ssize(first->items()));
  }
  std::vector<Number> numbers;
  flattenInto(numbers, value, written);
  Tensor result = constant(numbers, written, dtype);
  return shape ? reshape(result, *shape) : result;
}

Tensor toTensor(const Operand &operand) {
  const Tensor *tensor = std::get_if<Tensor>(&operand.value);
  return tensor ? *tensor : identity(operand);
}

} // namespace tinyc::json
