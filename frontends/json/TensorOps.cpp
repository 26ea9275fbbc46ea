// The op table's general tensor ops.

#include "frontends/json/Diagnostic.h"
#include "frontends/json/OpTable.h"

namespace tinyc::json {
namespace {

using enum Presence;

void addElementwise(OpTable &table) {
  for (auto [name, function] : std::initializer_list<std::pair<const char *, Tensor (*)(Operand)>>{
           {"identity", identity},
           {"detach", detach},
           {"neg", neg},
           {"abs", abs},
           {"square", square},
           {"sqrt", sqrt},
           {"rsqrt", rsqrt},
           {"reciprocal", reciprocal},
           {"exp", exp},
           {"expm1", expm1},
           {"log", log},
           {"log1p", log1p},
           {"sin", sin},
           {"cos", cos},
           {"tanh", tanh},
           {"sigmoid", sigmoid},
           {"erf", erf},
           {"floor", floor},
           {"sign", sign},
           {"relu", relu},
           {"silu", silu},
           {"softplus", softplus},
           {"logical_not", logical_not}})
    table.add(name, function);
  table.add("leaky_relu", leaky_relu, defaulted("negative_slope", 0.01));
  table.add("gelu", gelu, defaulted("approximate", Approximate::None));
  table.add("clamp", clamp,
            options<ClampOptions>({{"min", &ClampOptions::min}, {"max", &ClampOptions::max}}));
  table.add("cast", to, required<DType>("dtype"));

  using Binary = Tensor (*)(Operand, Operand);
  for (auto [name, function] :
       std::initializer_list<std::pair<const char *, Binary>>{{"add", add},
                                                              {"sub", sub},
                                                              {"mul", mul},
                                                              {"div", div},
                                                              {"pow", pow},
                                                              {"maximum", maximum},
                                                              {"minimum", minimum},
                                                              {"eq", eq},
                                                              {"ne", ne},
                                                              {"lt", lt},
                                                              {"le", le},
                                                              {"gt", gt},
                                                              {"ge", ge},
                                                              {"logical_and", logical_and},
                                                              {"logical_or", logical_or},
                                                              {"matmul", matmul}})
    table.add<2>(name, function);
  table.add<3>("where", where);
  auto passChosen = [](const Application &to) { return toTensor(to.operands[0]); };
  table.addGeneral("if_training", 2, 2, passChosen).choosesByMode = true;
}

void addReductions(OpTable &table) {
  auto axes = nullable("dim", Ints());
  auto keepdim = defaulted("keepdim", false);
  table.add("sum", sum, axes, keepdim);
  table.add("mean", mean, axes, keepdim);
  table.add("amax", amax, axes, keepdim);
  table.add("amin", amin, axes, keepdim);
  table.add("logsumexp", logsumexp, axes, keepdim);
  table.add("var", var, axes,
            options<VarOptions>(
                {{"keepdim", &VarOptions::keepdim}, {"correction", &VarOptions::correction}}));
  table.add("argmax", argmax, defaulted("dim", std::optional<int64_t>()), keepdim);
  auto along = defaulted<int64_t>("dim", -1);
  table.add("softmax", softmax, along);
  table.add("log_softmax", log_softmax, along);
  table.add("cumsum", cumsum, along);
}

Tensor concatenate(const Application &to, int64_t dim) {
  std::vector<Tensor> tensors;
  llvm::transform(to.operands, std::back_inserter(tensors), toTensor);
  return cat(tensors, dim);
}

void addMoves(OpTable &table) {
  table.add("reshape", reshape, required<Shape>("shape")).shapeAttribute = "shape";
  table.add("flatten", flatten, defaulted<int64_t>("start_dim", 1),
            defaulted<int64_t>("end_dim", -1));
  table.add("unsqueeze", unsqueeze, required<int64_t>("dim"));
  table.add("squeeze", squeeze, defaulted("dim", Ints()));
  table.add("permute", permute, required<Ints>("dims"));
  table.add("flip", flip, required<Ints>("dims"));
  table.add(
      "transpose", [](Operand x, IntegerPair dims) { return transpose(x, dims[0], dims[1]); },
      required<IntegerPair>("dims"));
  table.add("expand", expand, required<Shape>("shape")).shapeAttribute = "shape";
  table.add("slice", slice,
            options<SliceOptions>({{"dim", &SliceOptions::dim, Required},
                                   {"start", &SliceOptions::start},
                                   {"end", &SliceOptions::end},
                                   {"step", &SliceOptions::step, Nullable}}));
  table.addGeneral("cat", 1, Op::unbounded, concatenate, defaulted<int64_t>("dim", 0));

  Argument<int64_t> chunks = required<int64_t>("chunks");
  chunks.fields[0].type = Type::integer(1);
  Op &split = table.add("chunk", chunk, chunks, defaulted<int64_t>("dim", 0));
  split.countResults = [](const Value &attributes) { return attributes["chunks"].integer(); };
  split.nameResult = [](int64_t index) { return std::to_string(index); };

  table.add(
      "pad", pad, required<Shape>("pad"),
      options<PadOptions>({{"mode", &PadOptions::mode}, {"value", &PadOptions::value, Nullable}}));
}

void addIndexing(OpTable &table) {
  auto along = required<int64_t>("dim");
  table.add<2>(
      "index_select",
      [](Operand x, Operand index, int64_t dim) { return index_select(x, dim, index); }, along);
  table.add<2>(
      "gather", [](Operand x, Operand index, int64_t dim) { return gather(x, dim, index); }, along);
  table.add("one_hot", one_hot, required<int64_t>("num_classes"));
}

/// Appends the numbers in `value`, which must have the shape `shape`.
void flattenInto(std::vector<Number> &numbers, const Value &value, llvm::ArrayRef<int64_t> shape) {
  if (shape.empty() ? value.isList() : !value.isList() || std::ssize(value.items()) != shape[0])
    fail(value.place, "the rows of 'value' differ in length: expected ",
         shape.empty() ? "a number" : compose("a list of ", shape[0]), ", not ", value.show());
  if (shape.empty())
    return numbers.push_back(toNumber(value));
  for (const Value &item : value.items())
    flattenInto(numbers, item, shape.drop_front());
}

Tensor makeConstant(const Value &value, const std::optional<Shape> &shape, DType dtype) {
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

void addSources(OpTable &table) {
  Argument<Value> value = {{{"value", Type::Kind::Numbers, /*isRequired=*/true}},
                           [](const Value &object) { return object["value"]; }};
  table
      .add<0>("constant", makeConstant, value, defaulted("shape", std::optional<Shape>()),
              defaulted("dtype", DType::F32))
      .shapeAttribute = "shape";
  table.add<0>(
           "arange", [](int64_t end) { return arange(end); }, required<int64_t>("end"))
      .shapeAttribute = "end";
  for (auto [name, draw] : {std::pair("rand", &rand), std::pair("randn", &randn)}) {
    auto drawRows = [draw](const Application &to, const Shape &shape) {
      bool perRow = !shape.empty() && to.attributes["shape"].items()[0].batch.perRow > 0;
      return draw(shape, {.per_row = perRow}, {});
    };
    table.addGeneral(name, 0, 0, drawRows, required<Shape>("shape")).shapeAttribute = "shape";
  }
  table.add<0>("step", [] { return step(); });
}

} // namespace

void addTensorOps(OpTable &table) {
  addElementwise(table);
  addReductions(table);
  addMoves(table);
  addIndexing(table);
  addSources(table);
}

} // namespace tinyc::json
