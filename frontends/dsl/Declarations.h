// What all of a model's functions have in common: its inputs and its state.

#pragma once

#include "dialects/tiny/Tiny.h"
#include "tinyc/dsl/Layers.h"

#include "llvm/ADT/StringMap.h"

#include <fnmatch.h>
#include <map>

namespace tinyc::dsl {

struct InputDeclaration {
  std::string name;
  Shape rowShape;
  DType dtype;
  mlir::Location location;
};

struct StateDeclaration {
  std::string name;
  mlir::tiny::StateKind kind;
  Shape shape;
  DType dtype = DType::F32;
  Init init = 0.0;
  bool isTrainable = false;
  Place place{};
  /// Whether it is the model's own buffer, rather than a layer's.
  bool isAssignable = false;
  /// Its first values, dense, in place of `init`.
  std::shared_ptr<const std::string> contents{};
};

/// Declarations in the order in which they were made.
template <typename Declaration>
class Table {
public:
  /// Returns the declaration of that name, which may be an earlier one.
  const Declaration &insert(Declaration declaration) {
    auto [entry, isNew] = positions.try_emplace(declaration.name, entries.size());
    if (isNew)
      entries.push_back(std::move(declaration));
    return entries[entry->second];
  }
  const Declaration *find(llvm::StringRef name) const {
    auto entry = positions.find(name);
    return entry == positions.end() ? nullptr : &entries[entry->second];
  }
  auto begin() const { return entries.begin(); }
  auto end() const { return entries.end(); }
  bool empty() const { return entries.empty(); }

private:
  std::vector<Declaration> entries;
  llvm::StringMap<size_t> positions;
};

inline bool matches(const std::string &glob, const std::string &name) {
  return fnmatch(glob.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

inline bool matchesAny(llvm::ArrayRef<std::string> globs, const std::string &name) {
  return llvm::any_of(globs, [&](const std::string &glob) { return matches(glob, name); });
}

struct Declarations {
  bool isFrozen(const std::string &name) const { return matchesAny(freeze, name); }

  /// The recipe's globs.
  std::vector<std::string> freeze;
  Table<InputDeclaration> inputs;
  /// By input, for those that hold labels.
  llvm::StringMap<int64_t> classCounts;
  Table<StateDeclaration> state;
  /// By name, for the state that does not start as its `init` says: the entry of a table that is
  /// zero, and the parameter that a follower copies.
  llvm::StringMap<int64_t> zeroEntries;
  llvm::StringMap<std::string> sources;
  /// The names that tied and shared tensors would have as their layers' own, each with its real
  /// one.
  std::map<std::string, std::string> aliases;
};

} // namespace tinyc::dsl
