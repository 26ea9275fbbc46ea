#include "frontends/json/Format.h"

#include "frontends/json/Training.h"

namespace tinyc::json {
namespace {

using Kind = Type::Kind;

Field docField() { return {"doc", Kind::String, false, "Free text."}; }

Type describeModel() {
  Type size = Type::integer(1), table = Type::map(Kind::Any).spelledOut();
  Type graph = Type::list(Type(Kind::Node).spelledOut()).spelledOut();
  Type input = Type::record({{"shape", Type::list(size, 1), true, "The first axis is the batch."},
                             {"dtype", Notation<DType>::type(), false, "Default: f32."}});
  Type parameter = Notation<ParameterOptions>::type();
  parameter.fields.push_back({"shape", Type::list(size), true});
  Type buffer = Notation<BufferOptions>::type();
  buffer.fields.push_back({"shape", Type::list(size), true});
  const Field parameters = {"parameters", Type::map(parameter), false,
                            "Parameters that belong to no layer."};
  const Field buffers = {"buffers", Type::map(buffer), false, "State that only 'assign' changes."};
  Type block = Type::record({
      {"args", table, false, "Names and defaults of its arguments; null makes one required."},
      {"inputs", Type::list(Type(Kind::String).spelledOut()).spelledOut(), false,
       R"(Names of its operands. Default: ["x"].)"},
      parameters,
      buffers,
      {"recompute", Type::either({Kind::Boolean, Kind::Number}), false,
       "Saves memory, by computing its values again in the backward pass."},
      {"graph", graph, true, "Its nodes, in order. The last gives its result."},
      docField(),
  });
  Type evaluation = Type::record({
      {"loss", Kind::String, true, "The value whose mean is the loss."},
      {"metrics", Type::oneOrList(Kind::String), false, "Values whose means are reported."},
  });
  return Type::record(
             {
                 {"format", Type::integer(1).spelledOut(), false, "The version of this format."},
                 {"name", Kind::String, false,
                  "A C identifier: the prefix of the library's symbols."},
                 {"config", table, false, "Named constants, which tinyc -D overrides."},
                 {"inputs", Type::map(input), false, "The data that the model takes."},
                 parameters,
                 buffers,
                 {"defaults", Type::map(table).spelledOut(), false,
                  "For an op or a block, attributes of the nodes that do not set them."},
                 {"blocks", Type::map(block.spelledOut()).spelledOut(), false,
                  "Sub-graphs, called like ops. Their names start with a capital letter."},
                 {"graph", graph, true, "The nodes, in order."},
                 {"outputs", Type::oneOrList(Kind::String), false,
                  "The values that prediction returns."},
                 {"train", trainingType(), false,
                  "The recipe. Without it the library does not train."},
                 {"evaluate", evaluation, false,
                  "In place of 'train': what a library that does not train measures."},
                 docField(),
                 {"$schema", Kind::Any},
             })
      .spelledOut();
}

} // namespace

const Type &modelType() {
  static const Type type = describeModel();
  return type;
}

const Type &typeOfKey(llvm::StringRef key) {
  return llvm::find_if(modelType().fields, [&](const Field &f) { return f.name == key; })->type;
}

llvm::ArrayRef<Field> nodeKeys() {
  static const std::vector<Field> fields = {
      {"op", Kind::String, true, "An op or a block."},
      {"name", Kind::String, false, "Names the result, and the node's parameters."},
      {"in", Type::oneOrList(Type::either({Kind::String, Kind::Number, Kind::Boolean})), false,
       "Operands: names, numbers or _, the previous node's result. Default: _."},
      {"if", Type::either({Kind::Boolean, Kind::Number, Kind::Null}), false,
       "When false, the node is left out and its result is its first operand."},
      {"repeat", Type::integer(0), false, "Runs the node this many times, with index in scope."},
      {"share", Kind::String, false, "An earlier node whose parameters and buffers this one uses."},
      docField(),
  };
  return fields;
}

} // namespace tinyc::json
