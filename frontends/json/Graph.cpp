#include "frontends/json/Graph.h"

#include "frontends/json/Diagnostic.h"
#include "frontends/json/Format.h"
#include "frontends/json/Limits.h"
#include "frontends/json/Names.h"
#include "frontends/json/Paths.h"

#include "llvm/ADT/StringSet.h"

namespace tinyc::json {
namespace {

const Op inputOp = {.apply = [](const Application &to) {
  auto shape = decode<Shape>(to.attributes["shape"]);
  DType dtype = decode<std::optional<DType>>(to.attributes["dtype"]).value_or(DType::F32);
  return std::vector{input(to.name.text, Shape(shape.begin() + 1, shape.end()), dtype)};
}};

const Op parameterOp = {.apply = [](const Application &to) {
  return std::vector{parameter(to.name, decode<Shape>(to.attributes["shape"]),
                               decode<ParameterOptions>(to.attributes))};
}};

const Op bufferOp = {.apply = [](const Application &to) {
  return std::vector{
      buffer(to.name, decode<Shape>(to.attributes["shape"]), decode<BufferOptions>(to.attributes))};
}};

/// The top level, or one call of a block.
struct Frame {
  const Bindings &bindings;
  std::vector<Node> &nodes;
  /// These two are empty or end in a dot.
  std::string prefix{};
  Name owner = "";
  std::optional<Place> namelessAt{};
  /// What `_` stands for.
  std::optional<Reference> previous{};
};

/// A node of the file, with what all its repetitions have in common.
struct Statement {
  const Value &source;
  const Callee *callee = nullptr;
  /// Its own, or "#position".
  std::string name{};
  Place place{};
  std::vector<Reference> operands{};
  /// Merged with the defaults, and not yet evaluated.
  Value attributes{};
};

Reference onWholeBatches(Reference value, llvm::StringRef op, llvm::StringRef path) {
  value.wholeBatches = std::make_shared<const std::string>(
      compose(describePath(op, path), " uses \"=batch\" as a number"));
  return value;
}

/// The one axis of `shape` that is a multiple of the batch, if no other size depends on it.
std::optional<int64_t> findBatchAxis(const Value &shape) {
  auto depends = [](const Value &size) { return size.dependsOnBatch(); };
  const Value *size = llvm::find_if(shape.items(), depends);
  if (shape.batch.other || llvm::count_if(shape.items(), depends) != 1 || size->batch.perRow <= 0)
    return std::nullopt;
  return size - shape.items().begin();
}

/// Sets `node.batchAxis`, and tells if the attributes need the batch to be whole.
bool followBatch(Node &node) {
  if (node.op->isAugmentation)
    return false;
  // Only a constant that one number fills can shrink.
  if (!node.op->shapeAttribute.empty() && !node.attributes["value"].isList())
    node.batchAxis = findBatchAxis(node.attributes[node.op->shapeAttribute]);
  return llvm::any_of(node.attributes.members(), [&](const Member &attribute) {
    bool isSize = node.batchAxis && attribute.key == node.op->shapeAttribute;
    bool isInit = attribute.value.isObject();
    return attribute.value.dependsOnBatch() && !isSize && !isInit;
  });
}

Value mergeDefaults(const Value &node, const Callee &callee) {
  std::vector<Member> members;
  for (const Field &field : callee.attributes) {
    const Member *own = node.find(field.name), *fallback = callee.defaults.find(field.name);
    if (own || fallback)
      members.push_back(own ? *own : *fallback);
    if (own && fallback && own->value.isObject() && fallback->value.isObject())
      members.back().value = overlay(fallback->value, own->value);
  }
  return Value::object(std::move(members), node.place);
}

void checkOperandCount(const Statement &statement) {
  const Callee &callee = *statement.callee;
  size_t fewest = callee.op ? callee.op->fewestOperands : callee.block->inputs.size();
  size_t most = callee.op ? callee.op->mostOperands : fewest, given = statement.operands.size();
  const Member *operands = statement.source.find("in");
  if ((given >= fewest && given <= most) || (most == 0 && !operands))
    return;
  fail(operands ? operands->value.place : statement.place, "expected ",
       most == Op::unbounded ? "at least " : "", fewest,
       most == fewest || most == Op::unbounded ? "" : compose(" or ", most),
       fewest == 1 ? " operand" : " operands", " in 'in', not ", given);
}

class Expander {
public:
  Expander(Document &document, const Mode &mode) : document(document), mode(mode) {}

  Graph run(const Value &train, const Value &outputs) {
    Graph graph;
    Frame top{mode.config, graph.nodes};
    declareInputs(top);
    declareState(top, document.root());
    expandAll(document["graph"], top);
    if (train.find("loss"))
      graph.loss = findResults(train["loss"], "loss")[0];
    for (const Value &phase : train["phases"].items())
      if (llvm::none_of(graph.losses,
                        [&](const Result &loss) { return loss.name == phase["loss"].text(); }))
        graph.losses.push_back(findResults(phase["loss"], "loss")[0]);
    graph.metrics = findResults(train["metrics"], "metrics");
    graph.outputs = findResults(outputs, "outputs");
    return graph;
  }

private:
  void declareInputs(Frame &top) {
    for (const Member &member : mode.inputs.members()) {
      Reference value = declare(top, inputOp, "input", member, 1);
      if (!top.previous)
        top.previous = value;
    }
  }

  /// `scope` is the model, or a block's definition.
  void declareState(Frame &frame, const Value &scope) {
    for (auto [key, kind, op] : {std::tuple("parameters", "parameter", &parameterOp),
                                 std::tuple("buffers", "buffer", &bufferOp)}) {
      if (!scope.find(key))
        continue;
      const Value declared = evaluate(scope[key], typeOfKey(key), key, frame.bindings);
      if (frame.namelessAt && !frame.owner.is_shared && !declared.members().empty())
        fail(*frame.namelessAt, "this call needs a 'name', since its block owns ", key);
      for (const Member &member : declared.members())
        declare(frame, *op, kind, member, 0);
    }
  }

  /// The sizes from `firstFixedAxis` on do not shrink with a short batch.
  Reference declare(Frame &frame, const Op &op, llvm::StringRef kind, const Member &member,
                    size_t firstFixedAxis) {
    checkName(member.key, member.keyPlace);
    count(1, member.keyPlace);
    Node &node = frame.nodes.emplace_back();
    node.op = &op;
    node.opName = kind;
    node.path = frame.prefix + member.key;
    node.owner = {frame.owner.text + member.key, frame.owner.is_shared};
    node.place = member.keyPlace;
    node.attributes = member.value;
    node.firstResult = results++;
    Reference value{node.firstResult, node.place};
    if (llvm::any_of(member.value["shape"].items().drop_front(firstFixedAxis),
                     [](const Value &size) { return size.dependsOnBatch(); }))
      value = onWholeBatches(value, kind, node.path);
    names.define(node.path, node.place, value);
    return value;
  }

  std::vector<Result> findResults(const Value &list, llvm::StringRef key) {
    std::vector<Result> found;
    llvm::StringSet<> seen;
    try {
      for (const Value &name : list.items()) {
        if (!seen.insert(name.text()).second)
          fail(name.place, quote(name.text()), " is listed twice");
        found.push_back({name.text().str(), names.find("", name)});
      }
    } catch (Diagnostic &error) {
      error.about(quote(key));
      throw;
    }
    return found;
  }

  void expandAll(const Value &graph, Frame &frame) {
    for (auto [position, source] : llvm::enumerate(graph.items())) {
      Statement statement{source};
      const Value &name = source["name"];
      statement.name = name.isString() ? name.text().str() : compose('#', position);
      Progress progress{frame.prefix + statement.name};
      try {
        prepare(statement, frame, progress);
        frame.previous = expand(statement, frame, progress);
      } catch (Diagnostic &error) {
        if (progress.isInsideCall)
          error.note(statement.place, describeCall(statement.callee->name, progress.path));
        else
          error.about(describePath(statement.callee ? statement.callee->name : "", progress.path));
        throw;
      }
    }
  }

  /// How far a statement has come, for an error.
  struct Progress {
    std::string path;
    bool isInsideCall = false;
  };

  void prepare(Statement &statement, const Frame &frame, Progress &progress) {
    const Value &source = statement.source;
    document.checkKeys(source);
    statement.place = source["op"].place;
    statement.callee = &document.callee(evaluateKey(source, "op", frame.bindings));
    if (source.find("name")) {
      Value name = evaluateKey(source, "name", frame.bindings);
      checkName(name.text(), name.place);
      statement.name = name.text();
      progress.path = frame.prefix + statement.name;
    }
    const Callee &callee = *statement.callee;
    document.checkAttributes(source, callee);
    document.evaluator.spend(std::ssize(callee.attributes), statement.place);
    statement.attributes = mergeDefaults(source, callee);

    bool needsOperand = callee.op ? !callee.op->isSource() : !callee.block->inputs.empty();
    if (source.find("in")) {
      Value operands = evaluateKey(source, "in", frame.bindings);
      for (const Value &operand : operands.items()) {
        statement.operands.push_back(findOperand(operand, frame));
        if (operand.dependsOnBatch() || operands.batch)
          statement.operands.back() =
              onWholeBatches(statement.operands.back(), callee.name, progress.path);
      }
    } else if (needsOperand || (callee.block && frame.previous)) {
      statement.operands.push_back(findOperand(Value("_").at(statement.place), frame));
    }
    checkOperandCount(statement);
  }

  Reference findOperand(const Value &operand, const Frame &frame) {
    if (!operand.isString())
      return {toNumber(operand), operand.place};
    if (operand.text() != "_")
      return names.find(frame.prefix, operand);
    if (!frame.previous)
      fail(operand.place, "there is no input or earlier node to take as the operand; give 'in'");
    return *frame.previous;
  }

  Reference expand(Statement &statement, Frame &frame, Progress &progress) {
    const Value &source = statement.source;
    if (!source.find("repeat"))
      return expandOnce(statement, "", frame.bindings, frame, progress);

    Value repeat = evaluateKey(source, "repeat", frame.bindings);
    if (repeat.integer() > limits::nodes - nodes)
      fail(repeat.place, "repeating this ", repeat.integer(),
           " times takes the model over the limit of ", limits::nodes, " nodes");
    if (repeat.integer() == 0)
      count(1, repeat.place);
    std::optional<Reference> result;
    Bindings local(&frame.bindings);
    for (int64_t index = 0; index < repeat.integer(); ++index) {
      local.define("index", Value(index).at(repeat.place));
      result = expandOnce(statement, compose('.', index), local, frame, progress);
      if (!statement.operands.empty())
        statement.operands[0] = *result;
    }
    progress.path = frame.prefix + statement.name;
    if (!result)
      result = passThrough(statement, repeat.place);
    if (repeat.dependsOnBatch())
      result = onWholeBatches(*result, statement.callee->name, progress.path);
    names.define(progress.path, placeOfName(statement), *result);
    return *result;
  }

  Reference expandOnce(const Statement &statement, const std::string &suffix,
                       const Bindings &bindings, Frame &frame, Progress &progress) {
    const Value &source = statement.source;
    std::string path = progress.path = frame.prefix + statement.name + suffix;
    count(1, statement.place);
    Value condition = source.find("if") ? evaluateKey(source, "if", bindings) : Value(true);
    std::optional<Reference> result;
    if (condition.truth()) {
      Node node = makeNode(statement, suffix, bindings, frame);
      if (!node.op)
        result = callBlock(node, *statement.callee, node.operands, node.attributes, progress);
      else
        result = node.op->isLoop ? expandLoop(node, statement, progress)
                                 : applyOp(node, statement, frame);
      names.setOwner(path, node.owner.text, node.op && node.op->isLayer);
      frame.nodes.push_back(std::move(node));
    } else {
      result = passThrough(statement, condition.place);
    }
    if (condition.dependsOnBatch())
      result = onWholeBatches(*result, statement.callee->name, path);
    names.define(path, placeOfName(statement), *result);
    return *result;
  }

  Node makeNode(const Statement &statement, const std::string &suffix, const Bindings &bindings,
                const Frame &frame) {
    const Value &source = statement.source;
    const Callee &callee = *statement.callee;
    document.evaluator.spend(std::ssize(statement.operands), statement.place);
    Node node;
    node.op = callee.op;
    node.opName = callee.name;
    node.path = frame.prefix + statement.name + suffix;
    node.place = statement.place;
    node.operands = statement.operands;
    node.attributes = document.evaluator.resolve(statement.attributes, bindings);
    if (statement.attributes.holdsExpression() && callee.op)
      checkGiven(node.attributes, callee.attributes, "attribute");
    if (source.find("share")) {
      node.owner = shared(names.findOwner(frame.prefix, evaluateKey(source, "share", bindings)));
    } else {
      node.owner = {frame.owner.text + statement.name + suffix, frame.owner.is_shared};
      node.namelessAt = source.find("name") ? frame.namelessAt : statement.place;
    }
    return node;
  }

  Reference applyOp(Node &node, const Statement &statement, const Frame &frame) {
    for (llvm::StringRef attribute : node.op->links)
      if (node.attributes[attribute].isString())
        node.links.emplace_back(attribute, findOperand(node.attributes[attribute], frame));
    node.firstResult = results;
    Reference first{results, node.place};
    if (followBatch(node))
      first = onWholeBatches(first, node.opName, node.path);
    if (!node.op->countResults) {
      ++results;
      return first;
    }
    int64_t several = node.op->countResults(node.attributes);
    count(several - 1, node.place);
    node.resultCount = several;
    for (int64_t i = 0; i < several; ++i)
      names.define(compose(node.path, ".", node.op->nameResult(i)), placeOfName(statement),
                   {results++, node.place, first.wholeBatches});
    return first;
  }

  /// The block that a loop runs, with its checked arguments.
  std::pair<const Callee &, Value> findBody(const Node &loop) {
    const Value &name = loop.attributes["body"], &given = loop.attributes["args"];
    const Callee &body = document.callee(name);
    if (!body.block)
      fail(name.place, "'body' must name a block, and ", quote(body.name), " is an op");
    if (body.block->inputs.size() != loop.operands.size())
      fail(loop.place, "the block ", quote(body.name), " has ", body.block->inputs.size(),
           " inputs, but there are ", loop.operands.size(), " operands in 'in'");
    checkGiven(given, body.attributes, "argument");
    for (const Field &field : body.attributes)
      if (field.isRequired && !given.find(field.name) && !body.defaults.find(field.name))
        fail(name.place, quote(field.name), " is required in 'args'");
    const Value defaults = document.evaluator.resolve(body.defaults, mode.config);
    return {body, Value::object(overlay(defaults, given).members(), loop.place)};
  }

  Reference expandLoop(Node &loop, const Statement &statement, Progress &progress) {
    const Value &carried = loop.attributes["carry"], &stacked = loop.attributes["stack"];
    if (carried.items().size() > loop.operands.size())
      fail(carried.place, "'carry' has more names than there are operands in 'in'");
    const auto [body, arguments] = findBody(loop);
    std::vector<Reference> inputs;
    inputs.reserve(loop.operands.size());
    for (const Reference &operand : loop.operands)
      inputs.push_back({results++, operand.place});
    const Reference last = callBlock(loop, body, inputs, arguments, progress);

    const bool needsWholeBatches = followBatch(loop);
    std::vector<Reference> own;
    loop.firstResult = results;
    auto yield = [&](const Reference &value, const std::string &name) {
      count(1, loop.place);
      loop.yields.push_back(value);
      own.push_back({results++, loop.place});
      if (needsWholeBatches)
        own.back() = onWholeBatches(own.back(), loop.opName, loop.path);
      if (!name.empty())
        names.define(compose(loop.path, '.', name), placeOfName(statement), own.back());
    };
    for (auto [list, kind] : {std::pair(&carried, "final."), std::pair(&stacked, "stacked.")})
      for (const Value &name : list->items())
        yield(names.find(loop.path + ".", name), compose(kind, name.text()));
    if (stacked.items().empty())
      yield(last, "");
    loop.resultCount = own.size();
    return own[carried.items().size()];
  }

  Reference callBlock(Node &call, const Callee &callee, llvm::ArrayRef<Reference> operands,
                      const Value &attributes, Progress &progress) {
    const Block &block = *callee.block;
    if (llvm::is_contained(calls, &block))
      fail(call.place, "the block ", quote(callee.name),
           " calls itself, and blocks do not recurse");
    if (std::ssize(calls) == limits::nesting)
      fail(call.place, "blocks are nested deeper than the limit of ", limits::nesting, " calls");
    if (block.graph.items().empty() && operands.empty())
      fail(call.place, "a block with no input and no node has no result");

    // Each input gets a full name, as a node does.
    document.evaluator.spend(std::ssize(block.inputs) * 10, call.place);
    calls.push_back(&block);
    progress.isInsideCall = true;
    Bindings arguments(&mode.config);
    arguments.pending = block.args;
    for (const Member &arg : block.args.members()) {
      const Member *given = attributes.find(arg.key);
      arguments.define(arg.key,
                       given ? given->value : document.evaluator.resolve(arg.value, arguments));
    }
    Frame inner{arguments,
                call.body,
                call.path + ".",
                {call.owner.text + ".", call.owner.is_shared},
                call.namelessAt};
    for (auto [name, operand] : llvm::zip(block.inputs, operands))
      names.define(inner.prefix + name.text().str(), name.place, operand);
    if (!operands.empty())
      inner.previous = operands[0];
    call.isRecomputed =
        document.evaluator.resolve(block.definition["recompute"], arguments).truth();
    declareState(inner, block.definition);
    expandAll(block.graph, inner);
    progress.isInsideCall = false;
    calls.pop_back();
    return *inner.previous;
  }

  static Reference passThrough(const Statement &statement, Place cause) {
    if (statement.operands.empty())
      fail(cause, "this node cannot be left out, since it has no operand to pass on");
    return statement.operands[0];
  }

  static Place placeOfName(const Statement &statement) {
    return statement.source.find("name") ? statement.source["name"].place : statement.place;
  }

  Value evaluateKey(const Value &node, llvm::StringRef key, const Bindings &bindings) {
    const Field *field = llvm::find_if(nodeKeys(), [&](const Field &f) { return f.name == key; });
    return evaluate(node[key], field->type, key, bindings);
  }

  /// `value` has been checked as it is written.
  Value evaluate(const Value &value, const Type &type, llvm::StringRef key,
                 const Bindings &bindings) {
    Value result = document.evaluator.resolve(value, bindings);
    if (value.holdsExpression())
      check(result, type, quote(key));
    return result;
  }

  void count(int64_t more, Place place) {
    if (more > limits::nodes - nodes)
      fail(place, "the model expands to more than the limit of ", limits::nodes, " nodes");
    nodes += more;
  }

  Document &document;
  const Mode &mode;
  Names names;
  std::vector<const Block *> calls;
  int64_t nodes = 0;
  size_t results = 0;
};

} // namespace

Graph expandGraph(Document &document, const Mode &mode, const Value &train, const Value &outputs) {
  return Expander(document, mode).run(train, outputs);
}

} // namespace tinyc::json
