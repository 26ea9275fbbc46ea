#include "frontends/json/Names.h"

#include "frontends/json/Diagnostic.h"
#include "frontends/json/Limits.h"

namespace tinyc::json {
namespace {

constexpr std::array<llvm::StringRef, 5> stateRoles = {"weight", "bias", "running_mean",
                                                       "running_var", "num_batches_tracked"};

/// A recurrent layer's are such as `weight_ih_l0`.
bool isStateRole(llvm::StringRef role) {
  return llvm::is_contained(stateRoles, role) || role.starts_with("weight_") ||
         role.starts_with("bias_");
}

} // namespace

void Names::define(const std::string &path, Place place, Reference value) {
  if (std::ssize(path) > limits::nameLength)
    fail(place, "the full name ", quote(path), " is longer than the limit of ", limits::nameLength,
         " bytes");
  auto [first, isNew] = values.try_emplace(path, Definition{std::move(value), place});
  if (!isNew)
    throw Diagnostic(place, "the name " + quote(path) + " is defined twice")
        .note(first->second.place, "it is first defined here");
}

void Names::setOwner(const std::string &path, const std::string &owner, bool isLayer) {
  owners[path] = {owner, isLayer};
}

std::optional<Reference> Names::findFull(llvm::StringRef path) const {
  if (auto found = values.find(path); found != values.end())
    return found->second.value;
  auto [layer, role] = path.rsplit('.');
  auto owner = owners.find(layer);
  if (owner != owners.end() && owner->second.isLayer && isStateRole(role))
    return Reference{compose(owner->second.name, ".", role), {}};
  return std::nullopt;
}

Reference Names::find(llvm::StringRef prefix, const Value &name) const {
  std::optional<Reference> found = findFull((prefix + name.text()).str());
  if (!found)
    found = findFull(name.text());
  if (!found)
    fail(name.place, "no value named ", quote(name.text()), " is defined before this",
         suggestValue(prefix, name.text()));
  found->place = name.place;
  return *found;
}

std::string Names::suggestValue(llvm::StringRef prefix, llvm::StringRef name) const {
  std::vector<std::string> known;
  for (llvm::StringRef path : values.keys()) {
    path.consume_front(prefix);
    if (!dsl::isNameless(path))
      known.push_back(path.str());
  }
  llvm::sort(known);
  known.erase(llvm::unique(known), known.end());
  size_t listed = known.size();
  if (name.contains('.')) {
    for (const auto &[path, owner] : owners) {
      llvm::StringRef layer = path.starts_with(prefix) ? path.substr(prefix.size()) : path;
      if (owner.isLayer && !dsl::isNameless(layer))
        for (llvm::StringRef role : stateRoles)
          known.push_back(compose(layer, ".", role));
    }
  }
  return suggest(name, llvm::to_vector_of<llvm::StringRef>(known), listed);
}

std::string Names::findOwner(llvm::StringRef prefix, const Value &share) const {
  std::string path = (prefix + share.text()).str();
  if (auto found = owners.find(path); found != owners.end())
    return found->second.name;
  if (values.contains(path) && values.contains(path + ".0"))
    fail(share.place, "each repetition of ", quote(share.text()),
         " has parameters of its own; share one, such as ", quote(compose(share.text(), ".0")));
  if (values.contains(path))
    fail(share.place, quote(share.text()),
         " has nothing to share: it is not a node, or it is left out");
  std::vector<llvm::StringRef> known;
  for (llvm::StringRef node : owners.keys())
    if (node.consume_front(prefix) && !dsl::isNameless(node))
      known.push_back(node);
  llvm::sort(known);
  fail(share.place, "no earlier node in this scope is named ", quote(share.text()),
       suggest(share.text(), known));
}

} // namespace tinyc::json
