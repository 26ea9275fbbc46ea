#pragma once

#include "frontends/json/Graph.h"

namespace tinyc::json {

/// The values of a graph so far, by their full names. `prefix` is that of the scope in which a
/// name is written: empty, or a call's path and a dot. All methods throw a `Diagnostic`.
class Names {
public:
  void define(const std::string &path, Place place, Reference value);
  /// Notes that the node at `path` keeps its parameters and buffers under `owner`.
  void setOwner(const std::string &path, const std::string &owner, bool isLayer);

  Reference find(llvm::StringRef prefix, const Value &name) const;
  /// The owner that `share` leads to.
  std::string findOwner(llvm::StringRef prefix, const Value &share) const;

private:
  struct Definition {
    Reference value;
    Place place;
  };
  struct Owner {
    std::string name;
    bool isLayer = false;
  };

  std::optional<Reference> findFull(llvm::StringRef path) const;
  std::string suggestValue(llvm::StringRef prefix, llvm::StringRef name) const;

  llvm::StringMap<Definition> values;
  llvm::StringMap<Owner> owners;
};

} // namespace tinyc::json
