// The op table's general tensor ops.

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
           {"ceil", ceil},
           {"trunc", trunc},
           {"round", round},
           {"relu6", relu6},
           {"selu", selu},
           {"mish", mish},
           {"softsign", softsign},
           {"logsigmoid", logsigmoid},
           {"hardsigmoid", hardsigmoid},
           {"hardswish", hardswish},
           {"logical_not", logical_not}})
    table.add(name, function);
  table.add("leaky_relu", leaky_relu, defaulted("negative_slope", 0.01));
  table.add("elu", elu, defaulted("alpha", 1.0));
  table.add("celu", celu, defaulted("alpha", 1.0));
  table.add("softplus", softplus, defaulted("beta", 1.0), defaulted("threshold", 20.0));
  table.add("hardtanh", hardtanh, defaulted("min_val", -1.0), defaulted("max_val", 1.0));
  table.add("glu", glu, defaulted<int64_t>("dim", -1));
  table.add("gelu", gelu, defaulted("approximate", Approximate::None));
  table.add("clamp", clamp,
            options<ClampOptions>({{"min", &ClampOptions::min}, {"max", &ClampOptions::max}}));
  table.add("cast", to, required<DType>("dtype"));

  using Binary = Tensor (*)(Operand, Operand);
  for (auto [name, function] :
       std::initializer_list<std::pair<const char *, Binary>>{{"add", add},
                                                              {"sub", sub},
                                                              {"mul", mul},
                                                              {"floor_divide", floor_divide},
                                                              {"remainder", remainder},
                                                              {"fmod", fmod},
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
  table.add<2>("div", div, defaulted("rounding_mode", std::optional<Rounding>()));
  table.add<3>("where", where);
  table.add<3>("masked_fill", masked_fill);
  table.addGeneral(
      "einsum", 1, Op::unbounded,
      [](const Application &to, const std::string &equation) {
        return einsum(equation, to.tensors());
      },
      required<std::string>("equation"));
  auto passChosen = [](const Application &to) { return toTensor(to.operands[0]); };
  table.addGeneral("if_training", 2, 2, passChosen).choosesByMode = true;
}

void addReductions(OpTable &table) {
  auto axes = nullable("dim", Ints());
  auto keepdim = defaulted("keepdim", false);
  table.add("sum", sum, axes, keepdim);
  table.add("prod", prod, axes, keepdim);
  table.add("mean", mean, axes, keepdim);
  table.add("amax", amax, axes, keepdim);
  table.add("amin", amin, axes, keepdim);
  table.add("logsumexp", logsumexp, axes, keepdim);
  table.add("var", var, axes,
            options<VarOptions>(
                {{"keepdim", &VarOptions::keepdim}, {"correction", &VarOptions::correction}}));
  table.add("argmax", argmax, defaulted("dim", std::optional<int64_t>()), keepdim);
  table.add("argmin", argmin, defaulted("dim", std::optional<int64_t>()), keepdim);
  auto along = defaulted<int64_t>("dim", -1);
  table.add("softmax", softmax, along);
  table.add("log_softmax", log_softmax, along);
  table.add("cumsum", cumsum, along);
  table.add("cumprod", cumprod, along);
}

void addJoinsAndSplits(OpTable &table) {
  auto along = defaulted<int64_t>("dim", 0);
  for (auto [name, join] : {std::pair("cat", &cat), std::pair("stack", &stack)})
    table.addGeneral(
        name, 1, Op::unbounded,
        [join](const Application &to, int64_t dim) { return join(to.tensors(), dim, {}); }, along);

  auto numbered = [](int64_t index) { return std::to_string(index); };
  Argument<int64_t> chunks = required<int64_t>("chunks");
  chunks.fields[0].type = Type::integer(1);
  Op &even = table.add("chunk", chunk, chunks, along);
  even.countResults = [](const Value &attributes) { return attributes["chunks"].integer(); };
  even.nameResult = numbered;

  // A single size would leave the number of results to the operand's shape.
  Argument<Shape> sizes = required<Shape>("split_size");
  sizes.fields[0].type = Type::list(Type::integer(1), 1);
  Op &uneven = table.add(
      "split", [](Operand x, const Shape &own, int64_t dim) { return split(x, own, dim); }, sizes,
      along);
  uneven.countResults = [](const Value &attributes) {
    return std::ssize(attributes["split_size"].items());
  };
  uneven.nameResult = numbered;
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
  table.add("roll", roll, required<Ints>("shifts"), nullable("dims", Ints()));
  table.add("tril", tril, defaulted<int64_t>("diagonal", 0));
  table.add("triu", triu, defaulted<int64_t>("diagonal", 0));
  table.add(
      "pad", pad, required<Shape>("pad"),
      options<PadOptions>({{"mode", &PadOptions::mode}, {"value", &PadOptions::value, Nullable}}));
}

void addSources(OpTable &table) {
  Argument<Value> value = {{{"value", Type::Kind::Numbers, /*isRequired=*/true}},
                           [](const Value &object) { return object["value"]; }};
  table
      .add<0>("constant", toConstant, value, defaulted("shape", std::optional<Shape>()),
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

void addControl(OpTable &table) {
  auto keep = [](Operand target, Operand value) {
    assign(target, value);
    return toTensor(value);
  };
  table.add<2>("assign", keep).hasEffect = true;

  Op &loop =
      table.addGeneral("scan", 1, Op::unbounded, [](const Application &) { return Tensor(); });
  const Type names = Notation<std::vector<std::string>>::type();
  loop.isLoop = true;
  loop.attributes = {{"body", Type::Kind::String, true, "The block that each iteration runs."},
                     {"args", Type::map(Type::Kind::Any), false, "The block's arguments."},
                     {"carry", names, false,
                      "For each of the first operands, the block's value that replaces it."},
                     {"stack", names, false, "The block's values to stack. Default: its result."}};
  llvm::append_range(loop.attributes, scanOptions().fields);
}

} // namespace

const Argument<ScanOptions> &scanOptions() {
  static const auto argument = options<ScanOptions>({{"dim", &ScanOptions::dim},
                                                     {"reverse", &ScanOptions::reverse},
                                                     {"length", &ScanOptions::length}});
  return argument;
}

void addTensorOps(OpTable &table) {
  addElementwise(table);
  addReductions(table);
  addMoves(table);
  addJoinsAndSplits(table);
  addSources(table);
  addControl(table);
}

} // namespace tinyc::json
