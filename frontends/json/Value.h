#pragma once

#include "frontends/json/Source.h"

#include "llvm/ADT/ArrayRef.h"

#include <memory>
#include <variant>

namespace tinyc::json {

/// How a value depends on the config name `batch`. A short batch has fewer rows than that says.
struct BatchUse {
  /// Nonzero if the value is this whole multiple of `batch`.
  int64_t perRow = 0;
  /// It depends on `batch` in some other way.
  bool other = false;

  explicit operator bool() const { return perRow != 0 || other; }
};

struct Member;

/// A JSON value that knows where it was written, which a library's does not. It is immutable, and
/// copies share their contents.
class Value {
public:
  enum class Kind { Null, Bool, Integer, Float, String, List, Object };

  Value() = default;
  Value(bool flag) : data(flag) {}
  Value(int number) : data(int64_t{number}) {}
  Value(int64_t number) : data(number) {}
  Value(double number) : data(number) {}
  Value(const char *text) : Value(std::string(text)) {}
  explicit Value(std::string text);
  /// These two throw a `Diagnostic` for a value that is over the limits.
  static Value list(std::vector<Value> items, Place place);
  static Value object(std::vector<Member> members, Place place);

  Kind kind() const { return Kind(data.index()); }
  bool isNull() const { return kind() == Kind::Null; }
  bool isBool() const { return kind() == Kind::Bool; }
  bool isNumber() const { return kind() == Kind::Integer || kind() == Kind::Float; }
  /// 4 and 4.0, but not 4.5 or 1e300.
  bool isWhole() const;
  bool isString() const { return kind() == Kind::String; }
  bool isExpression() const { return isString() && text().starts_with("="); }
  bool isList() const { return kind() == Kind::List; }
  bool isObject() const { return kind() == Kind::Object; }

  /// As Python's `bool()`.
  bool truth() const;
  /// These two take numbers and Booleans.
  int64_t integer() const;
  double number() const;
  llvm::StringRef text() const;
  /// A list's items, nothing for null, and any other value as its own only item.
  llvm::ArrayRef<Value> items() const;
  /// In the file's order; nothing for a value that is no object.
  llvm::ArrayRef<Member> members() const;
  const Member *find(llvm::StringRef key) const;
  /// Null where there is no such member.
  const Value &operator[](llvm::StringRef key) const;
  std::vector<llvm::StringRef> keys() const;

  /// This value and all those inside it, as the limits count them.
  int64_t count() const { return summary.count; }
  bool holdsExpression() const { return summary.holdsExpression; }
  bool dependsOnBatch() const { return batch || summary.itemsDependOnBatch; }

  /// As JSON, cut short for a message.
  std::string show() const;

  Value at(Place newPlace) const;

  Place place;
  BatchUse batch;

private:
  struct Object;
  struct Summary {
    int32_t count = 1;
    uint8_t depth = 0;
    bool holdsExpression = false, itemsDependOnBatch = false;
  };
  void include(const Value &item);

  std::variant<std::monostate, bool, int64_t, double, std::shared_ptr<const std::string>,
               std::shared_ptr<const std::vector<Value>>, std::shared_ptr<const Object>>
      data;
  Summary summary;
};

struct Member {
  std::string key;
  Place keyPlace;
  Value value;
};

/// The members of `base`, replaced or followed by those of `overrides`.
Value overlay(const Value &base, const Value &overrides);

} // namespace tinyc::json
