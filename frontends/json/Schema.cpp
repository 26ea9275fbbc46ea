#include "frontends/json/Schema.h"

#include "frontends/json/Format.h"
#include "frontends/json/OpTable.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace tinyc::json {
namespace {

using llvm::json::Array;
using llvm::json::Object;
using Kind = Type::Kind;

Object reference(llvm::StringRef name) { return Object{{"$ref", "#/definitions/" + name.str()}}; }

/// Applies `schema` to an object whose `key` is `word`.
Object when(llvm::StringRef key, llvm::StringRef word, Object schema) {
  Object test{{"properties", Object{{key, Object{{"const", word}}}}}, {"required", Array{key}}};
  return Object{{"if", std::move(test)}, {"then", std::move(schema)}};
}

class SchemaWriter {
public:
  Object write() {
    definitions["expression"] = Object{{"type", "string"}, {"pattern", "^="}};
    definitions["numbers"] =
        Object{{"anyOf", Array{Object{{"type", Array{"number", "boolean"}}},
                               arrayOf(reference("numbers")), reference("expression")}}};
    Object nodeSchema = node();
    definitions["node"] = std::move(nodeSchema);

    Object schema = describe(modelType());
    Object &keys = *schema.getObject("properties");
    (*keys.getObject("format"))["maximum"] = formatVersion;
    (*keys.getObject("blocks"))["propertyNames"] = blockName();
    addDefaults(*keys.getObject("defaults"));
    schema["$schema"] = "http://json-schema.org/draft-07/schema#";
    schema["title"] = "tinyc model";
    schema["allowComments"] = true;
    schema["definitions"] = std::move(definitions);
    return schema;
  }

private:
  static Object blockName() { return Object{{"type", "string"}, {"pattern", "^[A-Z]"}}; }
  static Object arrayOf(Object item) {
    return Object{{"type", "array"}, {"items", std::move(item)}};
  }

  /// The type, or an expression where one may stand for it.
  Object slot(const Type &type) {
    if (!type.takesExpression || llvm::is_contained({Kind::Any, Kind::String}, type.kind))
      return named(type);
    return Object{{"anyOf", Array{named(type), reference("expression")}}};
  }

  Object named(const Type &type) {
    if (type.name.empty())
      return describe(type);
    if (!definitions.get(type.name)) {
      Object definition = describe(type);
      definitions[type.name] = std::move(definition);
    }
    return reference(type.name);
  }

  Object describe(const Type &type) {
    switch (type.kind) {
    case Kind::Any:
      return {};
    case Kind::Null:
      return Object{{"type", "null"}};
    case Kind::Boolean:
      return Object{{"type", "boolean"}};
    case Kind::Integer:
      return bounded(Object{{"type", "integer"}}, type, "minimum", "maximum");
    case Kind::Number:
      return Object{{"type", "number"}};
    case Kind::String:
      return Object{{"type", "string"}};
    case Kind::Word:
      return Object{{"enum", Array(type.words)}};
    case Kind::List:
      return bounded(arrayOf(slot(type.parts[0])), type, "minItems", "maxItems");
    case Kind::Numbers:
      return reference("numbers");
    case Kind::Record:
      return record(type.fields);
    case Kind::Map:
      return Object{{"type", "object"}, {"additionalProperties", slot(type.parts[0])}};
    case Kind::Tagged:
      return tagged(type);
    case Kind::Either: {
      Array alternatives;
      for (const Type &part : type.parts)
        alternatives.push_back(named(part));
      return Object{{"anyOf", std::move(alternatives)}};
    }
    case Kind::Node:
      return reference("node");
    }
    llvm_unreachable("unknown kind of type");
  }

  static Object bounded(Object schema, const Type &type, llvm::StringRef low,
                        llvm::StringRef high) {
    if (type.least)
      schema[low] = *type.least;
    if (type.most)
      schema[high] = *type.most;
    return schema;
  }

  Object record(llvm::ArrayRef<Field> fields) {
    Object properties;
    Array needed;
    for (const Field &field : fields) {
      Object property = slot(field.type);
      if (!field.help.empty())
        property["description"] = field.help;
      properties[field.name] = std::move(property);
      if (field.isRequired)
        needed.push_back(field.name);
    }
    return Object{{"type", "object"},
                  {"properties", std::move(properties)},
                  {"required", std::move(needed)},
                  {"additionalProperties", false}};
  }

  Object tagged(const Type &type) {
    Array cases;
    for (auto [word, part] : llvm::zip(type.words, type.parts))
      cases.push_back(when("type", word, describe(part)));
    return Object{{"type", "object"},
                  {"properties", Object{{"type", slot(Type::word(type.words))}}},
                  {"required", Array{"type"}},
                  {"allOf", std::move(cases)}};
  }

  /// None is required of a node, since `defaults` may give it.
  Object attributes(const Op &op) {
    Object schema = record(op.attributes);
    schema.erase("required");
    return schema;
  }

  Object node() {
    Array names, cases;
    for (const auto &[name, op] : OpTable::get().all()) {
      Object schema = attributes(op);
      for (const Field &key : nodeKeys())
        (*schema.getObject("properties"))[key.name] = true;
      names.push_back(name);
      cases.push_back(when("op", name, std::move(schema)));
    }
    Object schema = record(nodeKeys());
    schema.erase("additionalProperties");
    (*schema.getObject("properties")->getObject("op"))["anyOf"] =
        Array{Object{{"enum", std::move(names)}}, blockName(), reference("expression")};
    schema["allOf"] = std::move(cases);
    return schema;
  }

  void addDefaults(Object &schema) {
    Object properties;
    for (const auto &[name, op] : OpTable::get().all())
      properties[name] = attributes(op);
    schema["properties"] = std::move(properties);
    schema["patternProperties"] = Object{{"^[A-Z]", Object{{"type", "object"}}}};
    schema["additionalProperties"] = false;
  }

  Object definitions;
};

} // namespace

void printSchema(llvm::raw_ostream &out) {
  out << llvm::formatv("{0:1}", llvm::json::Value(SchemaWriter().write())) << '\n';
}

} // namespace tinyc::json
