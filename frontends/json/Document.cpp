#include "frontends/json/Document.h"

#include "frontends/json/Diagnostic.h"
#include "frontends/json/Format.h"
#include "frontends/json/Limits.h"
#include "frontends/json/Parser.h"
#include "frontends/json/Paths.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/StringSwitch.h"

namespace tinyc::json {
namespace {

bool isNodeKey(llvm::StringRef name) {
  return llvm::any_of(nodeKeys(), [&](const Field &key) { return key.name == name; });
}

/// PyTorch's layers need these, and the nearest attribute would be a misleading suggestion.
void refuseInferredSizes(const Value &layer) {
  for (const char *size :
       {"in_features", "in_channels", "input_size", "num_features", "num_channels"})
    if (const Member *given = layer.find(size))
      fail(given->keyPlace, "leave out ", quote(size), ": it follows from the operand's shape");
}

/// Other frameworks keep these beside the loss and the epochs.
void refuseMisplacedKeys(const Value &train) {
  if (const Member *given = train.find("batch_size"))
    fail(given->keyPlace, "leave out 'batch_size': it is the first size of the inputs");
  for (const char *key : {"lr", "schedule", "weight_decay"})
    if (const Member *given = train.find(key))
      fail(given->keyPlace, quote(key), " belongs inside 'optimizer'");
}

/// The op for one of PyTorch's that has no name like it here, or nothing.
llvm::StringRef counterpartOf(llvm::StringRef name) {
  return llvm::StringSwitch<llvm::StringRef>(name)
      .Case("binary_cross_entropy_with_logits", "bce_with_logits")
      .Case("clip", "clamp")
      .Cases({"concat", "concatenate"}, "cat")
      .Cases({"mm", "bmm"}, "matmul")
      .Cases({"narrow", "select"}, "slice")
      .Case("scaled_dot_product_attention", "attention")
      .Cases({"to", "float", "long"}, "cast")
      .Cases({"view", "unflatten"}, "reshape")
      .Default("");
}

} // namespace

Document::Document(const Source &source) : top(parse(source)) {
  // First, because a newer file may have keys that are unknown here.
  if (const Value &format = top["format"]; format.isNumber() && format.number() > formatVersion)
    fail(format.place, "this file is in format ", format.show(),
         " and needs a newer tinyc; this one reads format ", formatVersion);
  refuseMisplacedKeys(top["train"]);
  check(top, modelType(), "a model");
  for (const auto &[name, op] : OpTable::get().all())
    callees[name] = {name, &op, std::nullopt, op.attributes, {}};
  for (const Member &definition : top["blocks"].members())
    addBlock(definition);
  for (const Member &defaults : top["defaults"].members())
    addDefaults(defaults);
  evaluator.checkSyntax(top["config"]);
}

void Document::addBlock(const Member &definition) {
  llvm::StringRef name = definition.key;
  if (name.empty() || !llvm::isUpper(name[0]))
    fail(definition.keyPlace, "a block's name starts with a capital letter, unlike ", quote(name));
  const Value &body = definition.value;
  Block block{body["inputs"].items(), body["args"], body["graph"], body};
  if (!body.find("inputs"))
    block.inputs = {Value("x").at(definition.keyPlace)};
  llvm::StringSet<> seen;
  for (const Value &input : block.inputs) {
    checkName(input.text(), input.place);
    if (!seen.insert(input.text()).second)
      fail(input.place, "the block ", quote(name), " has two inputs named ", quote(input.text()));
  }

  Callee &callee = callees[name];
  callee.name = name;
  for (const Member &arg : block.args.members()) {
    if (isNodeKey(arg.key))
      fail(arg.keyPlace, quote(arg.key), " is a key of every node, so it cannot name an argument");
    callee.attributes.push_back({arg.key, Type::Kind::Any, arg.value.isNull()});
  }
  for (const char *key : {"args", "parameters", "buffers", "recompute"})
    evaluator.checkSyntax(body[key]);
  callee.block = std::move(block);
}

void Document::addDefaults(const Member &defaults) {
  Callee &callee = find(defaults.key, defaults.keyPlace);
  try {
    checkGiven(defaults.value, callee.attributes, callee.op ? "attribute" : "argument");
    evaluator.checkSyntax(defaults.value);
  } catch (Diagnostic &error) {
    error.about("the defaults of " + quote(defaults.key));
    throw;
  }
  callee.defaults = defaults.value;
}

Callee &Document::find(llvm::StringRef name, Place place) {
  if (auto found = callees.find(name); found != callees.end())
    return found->second;
  llvm::StringRef counterpart = counterpartOf(name);
  fail(place, "unknown ", !name.empty() && llvm::isUpper(name[0]) ? "block " : "op ", quote(name),
       counterpart.empty() ? suggest(name, llvm::to_vector(callees.keys()))
                           : compose("; did you mean ", quote(counterpart), "?"));
}

const Callee &Document::callee(const Value &op) { return find(op.text(), op.place); }

void Document::checkKeys(const Value &node) {
  if (!checked.insert({&node, nullptr}).second)
    return;
  if (!node.find("op"))
    fail(node.place, "a node needs 'op'");
  for (const Field &key : nodeKeys())
    if (const Member *member = node.find(key.name))
      check(member->value, key.type, quote(key.name));
}

void Document::checkAttributes(const Value &node, const Callee &callee) {
  if (!checked.insert({&node, &callee}).second)
    return;
  evaluator.spend(std::ssize(callee.attributes), node.place);
  if (callee.op && callee.op->isLayer)
    refuseInferredSizes(node);
  checkGiven(node, callee.attributes, callee.op ? "attribute" : "argument", nodeKeys());
  for (const Member &member : node.members())
    if (member.key != "doc")
      evaluator.checkSyntax(member.value);
  for (const Field &field : callee.attributes)
    if (field.isRequired && !node.find(field.name) && !callee.defaults.find(field.name))
      fail(node["op"].place, quote(field.name), " is required");

  bool isSource = callee.op && callee.op->isSource();
  if (const Member *operands = node.find("in");
      operands && isSource && !operands->value.items().empty())
    fail(operands->keyPlace, "a source takes no operands");
  if (const Member *condition = node.find("if");
      condition && (isSource || (callee.op && (callee.op->countResults || callee.op->isLoop))))
    fail(condition->keyPlace, "'if' is not for ",
         isSource ? "a source, which has no operand to pass on" : "a node with several results");
}

void Document::checkBlocks() {
  for (const Member &block : top["blocks"].members()) {
    for (const Value &node : block.value["graph"].items()) {
      auto textOf = [&](llvm::StringRef key) {
        return node[key].isString() ? node[key].text() : "";
      };
      try {
        checkKeys(node);
        if (!node["op"].isExpression())
          checkAttributes(node, callee(node["op"]));
      } catch (Diagnostic &error) {
        error
            .about(describePath(callees.contains(textOf("op")) ? textOf("op") : "", textOf("name")))
            .note(block.keyPlace, "in the block " + quote(block.key));
        throw;
      }
    }
  }
}

void checkName(llvm::StringRef name, Place place) {
  if (name.empty() || name == "_" || name.starts_with("=") || name.starts_with("#"))
    fail(place, quote(name), " cannot be a name: none is empty or '_', or starts with '=' or '#'");
  if (std::ssize(name) > limits::nameLength)
    fail(place, "this name is longer than the limit of ", limits::nameLength, " bytes");
  if (llvm::any_of(name, [](char c) { return llvm::isASCII(c) && !llvm::isPrint(c); }))
    fail(place, "the name ", quote(name), " has a control character");
}

} // namespace tinyc::json
