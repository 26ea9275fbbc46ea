#include "frontends/json/Value.h"

#include "frontends/json/Diagnostic.h"
#include "frontends/json/Limits.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <cmath>

namespace tinyc::json {

struct Value::Object {
  std::vector<Member> members;
  /// Empty where a search is quicker.
  llvm::DenseMap<llvm::StringRef, const Member *> index;
};

Value::Value(std::string text) : data(std::make_shared<const std::string>(std::move(text))) {
  summary.holdsExpression = isExpression();
  summary.count += std::ssize(this->text()) / limits::bytesPerValue;
}

void Value::include(const Value &item) {
  summary.count += item.summary.count;
  summary.depth = std::max<int>(summary.depth, item.summary.depth + 1);
  summary.holdsExpression |= item.holdsExpression();
  summary.itemsDependOnBatch |= item.dependsOnBatch();
  if (summary.count > limits::values)
    fail(place, "this is over the limit of ", limits::values, " values");
  if (summary.depth > limits::nesting)
    fail(place, "this is nested deeper than the limit of ", limits::nesting, " levels");
}

Value Value::list(std::vector<Value> items, Place place) {
  Value result;
  result.place = place;
  for (const Value &item : items)
    result.include(item);
  result.data = std::make_shared<const std::vector<Value>>(std::move(items));
  return result;
}

Value Value::object(std::vector<Member> members, Place place) {
  constexpr size_t maxSearched = 16;
  Value result;
  result.place = place;
  auto object = std::make_shared<Object>();
  object->members = std::move(members);
  for (const Member &member : object->members) {
    result.summary.count += std::ssize(member.key) / limits::bytesPerValue;
    result.include(member.value);
    if (object->members.size() > maxSearched)
      object->index.try_emplace(member.key, &member);
  }
  result.data = std::move(object);
  return result;
}

bool Value::isWhole() const {
  if (kind() != Kind::Float)
    return kind() == Kind::Integer;
  return number() == std::floor(number()) && std::abs(number()) < 0x1p63;
}

bool Value::truth() const {
  if (isBool() || isNumber())
    return number() != 0;
  if (isString())
    return !text().empty();
  return count() > 1;
}

int64_t Value::integer() const {
  if (isBool())
    return std::get<bool>(data);
  return kind() == Kind::Integer ? std::get<int64_t>(data) : int64_t(std::get<double>(data));
}

double Value::number() const {
  return kind() == Kind::Float ? std::get<double>(data) : double(integer());
}

llvm::StringRef Value::text() const { return *std::get<size_t(Kind::String)>(data); }

llvm::ArrayRef<Value> Value::items() const {
  if (isList())
    return *std::get<size_t(Kind::List)>(data);
  return isNull() ? llvm::ArrayRef<Value>() : llvm::ArrayRef(*this);
}

llvm::ArrayRef<Member> Value::members() const {
  if (!isObject())
    return {};
  return std::get<size_t(Kind::Object)>(data)->members;
}

const Member *Value::find(llvm::StringRef key) const {
  if (!isObject())
    return nullptr;
  const Object &object = *std::get<size_t(Kind::Object)>(data);
  if (!object.index.empty())
    return object.index.lookup(key);
  auto found = llvm::find_if(object.members, [&](const Member &m) { return m.key == key; });
  return found == object.members.end() ? nullptr : &*found;
}

const Value &Value::operator[](llvm::StringRef key) const {
  static const Value null;
  const Member *member = find(key);
  return member ? member->value : null;
}

std::vector<llvm::StringRef> Value::keys() const {
  std::vector<llvm::StringRef> result;
  for (const Member &member : members())
    result.emplace_back(member.key);
  return result;
}

Value Value::at(Place newPlace) const {
  Value result = *this;
  result.place = newPlace;
  return result;
}

std::string Value::show() const {
  constexpr size_t maxItems = 8, maxBytes = 100;
  switch (kind()) {
  case Kind::Null:
    return "null";
  case Kind::Bool:
    return truth() ? "true" : "false";
  case Kind::Integer:
    return std::to_string(integer());
  case Kind::Float: {
    std::array<char, 32> digits{};
    std::string shortest(digits.begin(), std::to_chars(digits.begin(), digits.end(), number()).ptr);
    return shortest.find_first_not_of("-0123456789") == std::string::npos ? shortest + ".0"
                                                                          : shortest;
  }
  case Kind::String:
    return '"' + shorten(text(), maxBytes) + '"';
  case Kind::List: {
    std::vector<std::string> shown;
    for (const Value &item : items().take_front(maxItems))
      shown.push_back(item.count() > int64_t(maxItems) && item.isList() ? "[...]" : item.show());
    if (items().size() > maxItems)
      shown.emplace_back("...");
    return '[' + shorten(llvm::join(shown, ", "), maxBytes) + ']';
  }
  case Kind::Object:
    return members().empty() ? "{}" : "{\"" + shorten(members()[0].key, maxBytes) + "\": ...}";
  }
  llvm_unreachable("unknown kind of value");
}

Value overlay(const Value &base, const Value &overrides) {
  if (base.members().empty())
    return overrides;
  std::vector<Member> members;
  for (const Member &member : base.members()) {
    const Member *replacement = overrides.find(member.key);
    members.push_back(replacement ? *replacement : member);
  }
  for (const Member &member : overrides.members())
    if (!base.find(member.key))
      members.push_back(member);
  return Value::object(std::move(members), overrides.place);
}

} // namespace tinyc::json
