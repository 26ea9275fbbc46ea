#include "frontends/json/Type.h"

#include "frontends/json/Diagnostic.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace tinyc::json {
namespace {

using enum Type::Kind;

/// Whether `value` is the right kind of JSON value, whatever it holds.
bool isOfKind(const Value &value, const Type &type) {
  switch (type.kind) {
  case Any:
    return true;
  case Null:
    return value.isNull();
  case Boolean:
    return value.isBool();
  case Integer:
    return value.isWhole();
  case Number:
    return value.isNumber();
  case String:
  case Word:
    return value.isString();
  case List:
    return value.isList();
  case Numbers:
    return value.isNumber() || value.isBool() || value.isList();
  case Record:
  case Map:
  case Tagged:
  case Node:
    return value.isObject();
  case Either:
    return llvm::any_of(type.parts, [&](const Type &part) { return isOfKind(value, part); });
  }
  llvm_unreachable("unknown kind of type");
}

/// Adds the forms that a value of the type can take, in words.
void describe(const Type &type, std::vector<std::string> &forms) {
  switch (type.kind) {
  case Any:
  case Null:
    return;
  case Boolean:
    return llvm::append_values(forms, "true", "false");
  case Integer:
    return forms.push_back("an integer");
  case Number:
    return forms.push_back("a number");
  case String:
    return forms.push_back("a string");
  case Word:
    for (llvm::StringRef word : type.words)
      forms.push_back(compose('"', word, '"'));
    return;
  case List:
    return forms.push_back("a list");
  case Numbers:
    return llvm::append_values(forms, "a number", "a list of numbers");
  case Tagged:
    return forms.push_back(compose(R"(an object such as {"type": ")", type.words[0], "\"}"));
  case Record:
  case Map:
  case Node:
    return forms.push_back("an object");
  case Either:
    for (const Type &part : type.parts)
      describe(part, forms);
  }
}

llvm::StringRef adviceOn(const Value &value, const Type &type) {
  bool takesNumber = isOfKind(1, type), takesFlag = isOfKind(true, type);
  if (value.isNumber() && std::abs(value.number()) >= 0x1p63 && takesNumber)
    return ", which is beyond the limit of 64-bit integers";
  if (!value.isString() || !(takesNumber || takesFlag))
    return "";
  double number = 0;
  if (llvm::to_float(value.text(), number) || value.text() == "true" || value.text() == "false")
    return "; quotes make it a string";
  return type.takesExpression ? "; an expression starts with '='" : "";
}

[[noreturn]] void failKind(const Value &value, const Type &type, llvm::StringRef what) {
  std::vector<std::string> forms;
  describe(type, forms);
  fail(value.place, what, " must be ", listAlternatives(forms), ", not ", value.show(),
       adviceOn(value, type));
}

void checkWord(const Value &value, llvm::ArrayRef<llvm::StringRef> words, llvm::StringRef what) {
  if (!llvm::is_contained(words, value.text()))
    fail(value.place, what, " cannot be ", value.show(), suggest(value.text(), words));
}

void checkList(const Value &list, const Type &type, llvm::StringRef what) {
  int64_t length = std::ssize(list.items());
  if (length < type.least.value_or(0) || length > type.most.value_or(length))
    fail(list.place, what, " must have ", type.most ? "" : "at least ", *type.least,
         type.least == 1 ? " item" : " items", ", not ", list.show());
  std::string item = compose("an item of ", what);
  for (const Value &value : list.items())
    check(value, type.parts[0], item);
}

void checkRecord(const Value &object, const Type &type, llvm::StringRef what) {
  checkGiven(object, type.fields, "key");
  for (const Field &field : type.fields)
    if (field.isRequired && !object.find(field.name))
      fail(object.place, what, " needs ", quote(field.name));
}

void checkTagged(const Value &object, const Type &type, llvm::StringRef what) {
  if (!object.find("type"))
    fail(object.place, what, " needs 'type'", suggest("", type.words));
  const Value &tag = object["type"];
  std::string tagName = compose("the 'type' of ", what);
  check(tag, Type::word(type.words), tagName);
  if (!tag.isExpression())
    checkRecord(object, type.parts[llvm::find(type.words, tag.text()) - type.words.begin()],
                quote(tag.text()));
}

} // namespace

Type::Type(Kind kind) : kind(kind) {}

Type Type::integer(int64_t least) {
  Type type(Integer);
  type.least = least;
  return type;
}

Type Type::word(std::vector<llvm::StringRef> words) {
  Type type(Word);
  type.words = std::move(words);
  return type;
}

Type Type::list(Type item, size_t fewest, std::optional<size_t> most) {
  Type type(List);
  type.parts.push_back(std::move(item));
  type.least = fewest;
  type.most = most;
  return type;
}

Type Type::record(std::vector<Field> fields) {
  Type type(Record);
  type.fields = std::move(fields);
  return type;
}

Type Type::map(Type item) {
  Type type(Map);
  type.parts.push_back(std::move(item));
  return type;
}

Type Type::either(std::vector<Type> alternatives) {
  Type type(Either);
  type.parts = std::move(alternatives);
  return type;
}

Type Type::oneOrList(const Type &item, size_t fewest) { return either({item, list(item, fewest)}); }

Type Type::orNull() const { return either({*this, Null}); }

Type Type::spelledOut() const {
  Type type = *this;
  type.takesExpression = false;
  return type;
}

Type Type::named(llvm::StringRef definition) const {
  Type type = *this;
  type.name = definition;
  return type;
}

void Type::addCase(llvm::StringRef tag, std::vector<Field> caseFields) {
  caseFields.push_back({"type", String});
  words.push_back(tag);
  parts.push_back(record(std::move(caseFields)));
}

void check(const Value &value, const Type &type, llvm::StringRef what) {
  if (value.isExpression() && type.takesExpression)
    return;
  if (!isOfKind(value, type))
    failKind(value, type, what);
  switch (type.kind) {
  case Integer:
    if (type.least && value.integer() < *type.least)
      fail(value.place, what, " must be at least ", *type.least, ", not ", value.show());
    return;
  case Word:
    return checkWord(value, type.words, what);
  case List:
    return checkList(value, type, what);
  case Numbers:
    if (value.isList())
      for (const Value &item : value.items())
        check(item, type, what);
    return;
  case Record:
    return checkRecord(value, type, what);
  case Map:
    for (const Member &member : value.members())
      check(member.value, type.parts[0], quote(member.key));
    return;
  case Tagged:
    return checkTagged(value, type, what);
  case Either:
    return check(
        value, *llvm::find_if(type.parts, [&](const Type &part) { return isOfKind(value, part); }),
        what);
  default:
    return;
  }
}

void checkGiven(const Value &object, llvm::ArrayRef<Field> fields, llvm::StringRef noun,
                llvm::ArrayRef<Field> alsoKnown) {
  auto known = llvm::concat<const Field>(fields, alsoKnown);
  auto isGiven = [&](const Field &field) { return object.find(field.name) != nullptr; };
  if (llvm::count_if(known, isGiven) < std::ssize(object.members())) {
    auto names = llvm::map_to_vector(known, [](const Field &field) { return field.name; });
    llvm::StringSet<> isKnown(llvm::from_range, names);
    for (const Member &member : object.members())
      if (!isKnown.contains(member.key))
        fail(member.keyPlace, "unknown ", noun, " ", quote(member.key),
             suggest(member.key, names, fields.size()));
  }
  for (const Field &field : fields)
    if (const Member *member = object.find(field.name))
      check(member->value, field.type, quote(field.name));
}

} // namespace tinyc::json
