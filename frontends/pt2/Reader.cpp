// From an archive's JSON to a `Program`. Nothing is unpickled.

#include "frontends/pt2/Payloads.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace tinyc::pt2 {
namespace {

using nlohmann::json;

int64_t integerOf(const json &value) {
  require(!value.is_number_float(), "the archive has a float where a whole number belongs");
  return value.get<int64_t>();
}

constexpr int64_t schemaVersion = 8, deepestGraph = 16;
constexpr uint64_t mostJsonBytes = 512 << 20;

/// The schema's unions are objects with one member.
std::pair<StringRef, const json &> caseOf(const json &choice) {
  require(choice.is_object() && choice.size() == 1,
          "the graph is damaged: a union has no one case");
  return {choice.begin().key(), choice.front()};
}

Symbolic readSymbolic(const json &choice) {
  auto [kind, value] = caseOf(choice);
  if (kind != "as_expr")
    return {integerOf(value)};
  const json &hint = value.at("hint");
  return {hint.contains("as_int") ? integerOf(hint["as_int"]) : 0, value.at("expr_str")};
}

TensorMeta readMeta(const json &given) {
  constexpr int strided = 7;
  TensorMeta meta;
  meta.type = static_cast<ScalarType>(std::clamp<int64_t>(integerOf(given.at("dtype")), 0, 255));
  meta.requiresGrad = given.at("requires_grad");
  meta.isDense = given.at("layout") == strided;
  meta.offset = readSymbolic(given.at("storage_offset"));
  llvm::transform(given.at("sizes"), std::back_inserter(meta.sizes), readSymbolic);
  llvm::transform(given.at("strides"), std::back_inserter(meta.strides), readSymbolic);
  meta.strides.resize(meta.sizes.size());
  require(std::ssize(meta.sizes) <= dsl::maxRank, "a tensor of ", meta.sizes.size(),
          " axes is over the limit of ", dsl::maxRank);
  for (const Symbolic &number : llvm::concat<Symbolic>(meta.sizes, meta.strides))
    require(number.hint >= 0 && meta.offset.hint >= 0,
            "the graph is damaged: a size, a stride or an offset is negative");
  return meta;
}

Number readFloat(const json &value) {
  if (!value.is_string())
    return value.get<double>();
  return value == "Infinity" ? INFINITY : value == "-Infinity" ? -INFINITY : NAN;
}

Graph readGraph(const json &given, int64_t depth);

/// `kind` is a case of the schema's `Argument`, without its "as_".
Argument readArgument(StringRef kind, const json &value, int64_t depth) {
  require(depth <= deepestGraph, "the graph is nested deeper than the limit of ", deepestGraph);
  kind.consume_front("as_");
  if (kind == "tensor" || kind == "name")
    return {Reference{kind == "name" ? value : value.at("name")}};
  if (kind == "float")
    return {readFloat(value)};
  if (kind == "bool")
    return {Number(value.get<bool>())};
  if (llvm::is_contained({"int", "scalar_type", "memory_format", "layout"}, kind))
    return {Number(integerOf(value))};
  if (kind == "string" || kind == "operator")
    return {value.get<std::string>()};
  if (kind == "complex")
    return {"a complex number"};
  if (kind == "graph")
    return {std::make_shared<const Graph>(readGraph(value.at("graph"), depth + 1))};
  if (value.is_array()) {
    const std::string each =
        kind.consume_back("_lists") ? compose(kind, 's') : kind.drop_back().str();
    std::vector<Argument> items;
    for (const json &item : value)
      items.push_back(readArgument(each, item, depth + 1));
    return {std::move(items)};
  }
  if (kind.starts_with("sym_") || kind == "optional_tensor") {
    auto [inner, content] = caseOf(value);
    return readArgument(inner, content, depth + 1);
  }
  return {};
}

Argument readArgument(const json &choice, int64_t depth = 0) {
  auto [kind, value] = caseOf(choice);
  return readArgument(kind, value, depth);
}

void addNames(std::vector<std::string> &names, const Argument &argument) {
  if (const auto *items = std::get_if<std::vector<Argument>>(&argument.value))
    for (const Argument &item : *items)
      addNames(names, item);
  else
    names.push_back(std::holds_alternative<Reference>(argument.value)
                        ? std::get<Reference>(argument.value).name
                        : "");
}

/// The innermost frame that is not PyTorch's own, if there is one.
Place findLine(StringRef trace) {
  Place found("", 0, 0);
  for (StringRef frame : llvm::split(trace, '\n')) {
    frame = frame.ltrim();
    if (!frame.consume_front("File \""))
      continue;
    auto [file, rest] = frame.split("\", line ");
    unsigned line = 0;
    if (!rest.consumeInteger(10, line) &&
        (found.file.empty() || !file.contains("-packages/torch/")))
      found = {file.str(), line, 1};
  }
  return found;
}

Node readNode(const json &given, int64_t depth) {
  Node node;
  StringRef target = given.at("target").get_ref<const std::string &>();
  target.consume_front("torch.ops.");
  node.target = target;
  for (const json &input : given.at("inputs"))
    node.arguments.emplace_back(input.at("name"), readArgument(input.at("arg"), depth));
  for (const json &output : given.at("outputs"))
    addNames(node.results, readArgument(output, depth));
  const json &metadata = given.at("metadata");
  node.place = findLine(metadata.value("stack_trace", ""));
  // Each entry is "key,path,class".
  const std::string modules = metadata.value("nn_module_stack", "");
  node.module =
      StringRef(modules).substr(modules.rfind(';') + 1).split(',').second.split(',').first;
  return node;
}

Graph readGraph(const json &given, int64_t depth) {
  Graph graph;
  require(std::ssize(given.at("nodes")) <= dsl::maxOps, "the graph is over the limit of ",
          dsl::maxOps, " nodes");
  for (const json &input : given.at("inputs"))
    addNames(graph.inputs, readArgument(input, depth));
  for (const json &node : given.at("nodes"))
    graph.nodes.push_back(readNode(node, depth));
  for (const json &output : given.at("outputs"))
    graph.outputs.push_back(readArgument(output, depth));
  for (const auto &[name, meta] : given.at("tensor_values").items())
    graph.tensors[name] = readMeta(meta);
  for (const char *table : {"sym_int_values", "sym_float_values", "sym_bool_values"})
    for (const auto &[name, number] : given.at(table).items())
      graph.numbers[name] = number.contains("as_expr")
                                ? readSymbolic(number)
                                : Symbolic{0, caseOf(number).second.flatten().at("").dump()};
  return graph;
}

class Reader {
public:
  explicit Reader(const std::string &path) : archive(path), payloads(archive) {
    program.path = path;
  }

  Program read() && {
    require(!archive.has("byteorder") || archive.read("byteorder", 1 << 20) == "little",
            "the archive is big-endian");
    const json root = parse("models/model.json");
    const int64_t version = integerOf(root.at("schema_version").at("major"));
    require(version == schemaVersion, "the archive has version ", version,
            " of PyTorch's schema, and this tinyc reads version ", schemaVersion);
    const json &module = root.at("graph_module");
    program.graph = readGraph(module.at("graph"), 0);
    for (const json &spec : module.at("signature").at("input_specs"))
      addInput(spec);
    for (const json &spec : module.at("signature").at("output_specs"))
      addOutput(spec);
    for (const auto &[symbol, range] : root.at("range_constraints").items())
      program.ranges[symbol] = {range.at("min_val").is_null() ? 0 : integerOf(range["min_val"]),
                                range.at("max_val").is_null() ? INT64_MAX
                                                              : integerOf(range["max_val"])};
    if (root.contains("guards_code"))
      root["guards_code"].get_to(program.guards);
    readOutputKeys(module.at("module_call_graph").at(0).at("signature").at("out_spec"));
    return std::move(program);
  }

private:
  json parse(StringRef name) { return json::parse(archive.read(name, mostJsonBytes)); }

  void addInput(const json &spec) {
    auto [kind, value] = caseOf(spec);
    if (kind == "user_input") {
      auto [type, argument] = caseOf(value.at("arg"));
      require(!type.starts_with("as_sym_"),
              "an input is a symbolic number; export it as a fixed one");
      if (type == "as_tensor")
        program.inputs.push_back(tensorNamed(argument));
    } else if (kind == "parameter") {
      addStored(Stored::Parameter, value, "parameter_name", true);
    } else if (kind == "buffer") {
      addStored(Stored::Buffer, value, "buffer_name", value.at("persistent"));
    } else if (kind == "tensor_constant") {
      addStored(Stored::Constant, value, "tensor_constant_name", false);
    } else {
      require(kind == "constant_input", "the program takes a ", quote(kind), ", which tinyc lacks");
    }
  }

  std::string tensorNamed(const json &argument) const {
    std::string name = argument.at("name");
    require(program.graph.tensors.contains(name), "the graph is damaged: it has no tensor ",
            quote(name));
    return name;
  }

  void addStored(Stored::Kind kind, const json &spec, const char *key, bool isPersistent) {
    Stored &stored = program.stored.emplace_back();
    stored.kind = kind;
    stored.input = tensorNamed(spec.at("arg"));
    stored.name = spec.at(key);
    stored.isPersistent = isPersistent;
    const std::string folder = isPersistent ? "weights" : "constants";
    json &config = configs[isPersistent];
    if (config.is_null())
      config = parse(compose("data/", folder, "/model_", folder, "_config.json"));
    const json &entry = config.at("config").at(stored.name);
    require(entry.at("use_pickle") == false, quote(stored.name),
            " is a pickled object, which tinyc never opens; make it a plain tensor");
    payloads.load(stored, compose("data/", folder, '/', entry.at("path_name").get<std::string>()),
                  readMeta(entry.at("tensor_meta")));
  }

  void addOutput(const json &spec) {
    auto [kind, value] = caseOf(spec);
    if (kind == "user_output" && value.at("arg").contains("as_tensor"))
      program.outputs.push_back(tensorNamed(value["arg"]["as_tensor"]));
    else if (kind == "buffer_mutation")
      program.updates.emplace_back(value.at("buffer_name"), tensorNamed(value.at("arg")));
    else
      require(kind == "user_output" || kind == "user_input_mutation", "the program gives a ",
              quote(kind), ", which tinyc lacks");
  }

  void readOutputKeys(const std::string &text) {
    const json tree = json::parse(text).at(1);
    if (!tree.at("context").is_string() ||
        tree.at("children_spec").size() != program.outputs.size())
      return;
    const json keys = json::parse(tree["context"].get<std::string>(), nullptr, false);
    if (keys.is_array() && keys.size() == program.outputs.size() &&
        llvm::all_of(keys, std::mem_fn(&json::is_string)))
      keys.get_to(program.outputKeys);
  }

  Archive archive;
  Payloads payloads;
  std::array<json, 2> configs;
  Program program;
};

} // namespace

Program readProgram(const std::string &path) {
  auto errorOf = [&](const std::string &cause) {
    return Error(compose(path, ": error: ", cause), {path, 0, 0}, cause);
  };
  try {
    return Reader(path).read();
  } catch (const Refusal &refusal) {
    throw errorOf(refusal.what());
  } catch (const json::exception &error) {
    throw errorOf(
        compose("the archive's JSON is damaged: ", StringRef(error.what()).split("] ").second));
  }
}

} // namespace tinyc::pt2
