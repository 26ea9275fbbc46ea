#pragma once

#include "frontends/json/Value.h"

#include <optional>

namespace tinyc::json {

struct Field;

/// What a place in a model file may hold. Both the checks and the JSON Schema come from it.
struct Type {
  enum class Kind {
    Any,
    Null,
    Boolean,
    Integer,
    Number,
    String,
    /// One of `words`.
    Word,
    /// Of `parts[0]`.
    List,
    /// A number or a Boolean, or lists of them at any depth.
    Numbers,
    /// An object with `fields`.
    Record,
    /// An object from any names to `parts[0]`.
    Map,
    /// An object whose "type" is `words[i]`, and which is then the record `parts[i]`.
    Tagged,
    /// One of `parts`, which differ in their kind of JSON value.
    Either,
    /// An object, whose keys depend on its op.
    Node
  };

  Type(Kind kind = Kind::Any);

  static Type integer(int64_t least);
  static Type word(std::vector<llvm::StringRef> words);
  static Type list(Type item, size_t fewest = 0, std::optional<size_t> most = std::nullopt);
  static Type record(std::vector<Field> fields);
  static Type map(Type item);
  static Type either(std::vector<Type> alternatives);
  static Type oneOrList(const Type &item, size_t fewest = 0);
  Type orNull() const;
  /// A copy that no expression can stand for.
  Type spelledOut() const;
  /// A copy that the schema defines once, under this name.
  Type named(llvm::StringRef definition) const;

  /// Adds a case to a `Tagged` type.
  void addCase(llvm::StringRef tag, std::vector<Field> caseFields);

  Kind kind;
  std::vector<Type> parts;
  std::vector<llvm::StringRef> words;
  std::vector<Field> fields;
  /// Bounds on an integer, or on the length of a list.
  std::optional<int64_t> least, most;
  llvm::StringRef name;
  bool takesExpression = true;
};

struct Field {
  llvm::StringRef name;
  Type type;
  bool isRequired = false;
  /// For editors.
  llvm::StringRef help{};
};

/// Throws a `Diagnostic` unless `value`, which messages call `what`, is of the type. An
/// expression passes for anything: check its result again.
void check(const Value &value, const Type &type, llvm::StringRef what);

/// Checks those of `fields` that `object` has, and refuses all other keys but `alsoKnown`.
/// `noun` is what messages call a key.
void checkGiven(const Value &object, llvm::ArrayRef<Field> fields, llvm::StringRef noun,
                llvm::ArrayRef<Field> alsoKnown = {});

} // namespace tinyc::json
