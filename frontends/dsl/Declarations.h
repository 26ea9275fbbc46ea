// What all of a model's functions have in common: its inputs and its state.

#pragma once

#include "dialects/tiny/Tiny.h"
#include "tinyc/dsl/Layers.h"

#include "llvm/ADT/StringMap.h"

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

struct Declarations {
  Table<InputDeclaration> inputs;
  Table<StateDeclaration> state;
};

} // namespace tinyc::dsl
