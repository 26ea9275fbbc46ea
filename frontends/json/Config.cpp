#include "frontends/json/Config.h"

#include "frontends/json/Diagnostic.h"
#include "frontends/json/Format.h"
#include "frontends/json/Parser.h"

namespace tinyc::json {
namespace {

const Value &firstSize(const Member &input) { return input.value["shape"].items()[0]; }

int64_t countRows(const Value &inputs) {
  if (inputs.members().empty())
    return 1;
  const Member &first = inputs.members()[0];
  for (const Member &input : inputs.members())
    if (firstSize(input).integer() != firstSize(first).integer())
      fail(firstSize(input).place, "the first axis of every input is the batch, but it is ",
           firstSize(input).integer(), " for ", quote(input.key), " and ",
           firstSize(first).integer(), " for ", quote(first.key));
  return firstSize(first).integer();
}

} // namespace

Config::Config(Document &document, const ReadOptions &options)
    : document(document), options(options) {
  definitions = applyDefines();
  training = evaluate(Value());
  evalBatch = count("eval_batch");
  ranks = count("ranks");
  evaluation = evalBatch.isNull() ? training : evaluate(evalBatch);
}

Value Config::applyDefines() {
  Value result = document["config"];
  std::vector<llvm::StringRef> known = result.keys();
  for (llvm::StringRef name : {"eval_batch", "ranks"})
    if (!result.find(name))
      known.push_back(name);
  for (const Define &define : options.defines) {
    Place place = (document.root().find("config") ? document["config"] : document.root()).place;
    if (!llvm::is_contained(known, define.name))
      fail(place, "-D: 'config' has no ", quote(define.name), suggest(define.name, known));
    result = overlay(result, Value::object({{define.name, place, parseDefine(define)}}, place));
  }
  return result;
}

Value Config::parseDefine(const Define &define) {
  std::string origin = compose(document.root().place.source->name(), " (-D ", define.name, ")");
  const Source &source = defineSources.emplace_back(origin, define.text);
  try {
    return parse(source);
  } catch (const Diagnostic &) {
    Value string = Value(define.text).at({&source, 0});
    // Such as "False", which as a string is true.
    const Value &replaced = document["config"][define.name];
    if (!string.isExpression() && !replaced.isString() && !replaced.isNull())
      options.warn({string.place, compose("this is not JSON, so the string ", string.show(),
                                          " replaces ", replaced.show())});
    return string;
  }
}

/// `batch` stands for the number of rows only if it is the first size of the inputs. If that size
/// follows it in some other way, it has no meaning in a short batch.
Mode Config::evaluate(const Value &batch) {
  Mode mode = bind(batch, {.perRow = 1});
  const Value *bound = mode.config.find("batch");
  if (!bound ||
      (!mode.inputs.members().empty() && bound->isWhole() && bound->integer() == mode.rows))
    return mode;
  return bind(batch, {.other = mode.inputs.dependsOnBatch()});
}

/// Evaluates `config`, with `batch` replaced unless that is null.
Mode Config::bind(const Value &batch, BatchUse use) {
  Mode mode;
  mode.config.pending = definitions;
  for (const Member &definition : definitions.members()) {
    bool isBatch = definition.key == "batch";
    Value value = isBatch && !batch.isNull()
                      ? batch
                      : document.evaluator.resolve(definition.value, mode.config);
    if (isBatch)
      value.batch = use;
    mode.config.define(definition.key, value);
  }
  if (document.root().find("inputs")) {
    mode.inputs = document.evaluator.resolve(document["inputs"], mode.config);
    check(mode.inputs, typeOfKey("inputs"), "'inputs'");
  }
  mode.rows = countRows(mode.inputs);
  return mode;
}

Value Config::count(llvm::StringRef name) const {
  const Value *value = training.config.find(name);
  if (!value || value->isNull())
    return {};
  check(*value, Type::integer(1), quote(name));
  return Value(value->integer()).at(value->place);
}

} // namespace tinyc::json
