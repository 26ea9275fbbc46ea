#include "frontends/dsl/Trainees.h"

namespace tinyc::dsl {
namespace {

void requireMatches(const Place &place, StringRef key, ArrayRef<std::string> globs,
                    ArrayRef<std::string> names) {
  auto isUsed = [&](const std::string &glob) {
    return llvm::any_of(names, [&](const std::string &name) { return matches(glob, name); });
  };
  for (const std::string &glob : globs) {
    if (isUsed(glob))
      continue;
    std::string wholeLayer = glob + ".*";
    failAt(place,
           compose(quote(glob), " in '", key, "' matches no parameter",
                   isUsed(wholeLayer) ? compose("; did you mean ", quote(wholeLayer), "?")
                                      : suggest(glob, llvm::to_vector_of<StringRef>(names))));
  }
}

std::vector<std::string> parametersOf(const Declarations &declarations) {
  std::vector<std::string> names;
  for (const StateDeclaration &state : declarations.state)
    if (state.kind == tiny::StateKind::Parameter)
      names.push_back(state.name);
  return names;
}

/// The position of the first of the phase's optimizers that takes the parameter.
std::optional<size_t> groupOf(const Phase &phase, const std::string &name) {
  if (!phase.params.empty() && !matchesAny(phase.params, name))
    return std::nullopt;
  for (auto [group, optimizer] : llvm::enumerate(phase.optimizer))
    if (optimizer.params.empty() || matchesAny(optimizer.params, name))
      return group;
  return std::nullopt;
}

} // namespace

std::vector<Following> findFollowers(Declarations &declarations, const Recipe &recipe) {
  const std::vector<std::string> names = parametersOf(declarations);
  std::vector<Following> found;
  for (const Follower &follower : recipe.follow) {
    const size_t before = found.size();
    for (const std::string &name : names) {
      StringRef rest = name;
      if (!rest.consume_front(follower.target) || !(rest.empty() || rest.front() == '.'))
        continue;
      const std::string source = follower.source + rest.str();
      const StateDeclaration *own = declarations.state.find(name);
      const StateDeclaration *other = declarations.state.find(source);
      requireAt(follower.place, other && other->kind == own->kind, quote(name),
                " has no parameter ", quote(source), " to follow");
      requireAt(follower.place, other->shape == own->shape, quote(name), " of shape ", own->shape,
                " cannot follow ", quote(source), " of shape ", other->shape);
      requireAt(follower.place, declarations.sources.try_emplace(name, source).second, quote(name),
                " is the target of two entries of 'follow'");
      found.push_back({name, source, &follower});
    }
    requireAt(follower.place, found.size() > before, "the target ", quote(follower.target),
              " has no parameters", suggest(follower.target, llvm::to_vector_of<StringRef>(names)));
  }
  for (const Following &each : found)
    requireAt(each.follower->place, !declarations.sources.contains(each.source), quote(each.source),
              " cannot be both a source and a target");
  return found;
}

std::vector<std::vector<Trainee>> findTrainees(const Trace &trace, const Recipe &recipe) {
  const Declarations &declarations = trace.declarations;
  const std::vector<Phase> phases = phasesOf(recipe);
  const std::vector<std::string> names = parametersOf(declarations);
  std::vector<std::string> freezable;
  for (const StateDeclaration &state : declarations.state)
    freezable.push_back(state.name);
  requireMatches(recipe.place, "freeze", recipe.freeze, freezable);
  for (const Phase &phase : phases) {
    requireMatches(phase.place, "params", phase.params, names);
    for (const Optimizer &optimizer : phase.optimizer)
      requireMatches(optimizer.place, "params", optimizer.params, names);
  }

  std::vector<std::vector<Trainee>> trainees(phases.size());
  for (const std::string &name : names) {
    if (!declarations.state.find(name)->isTrainable || declarations.isFrozen(name) ||
        declarations.sources.contains(name))
      continue;
    bool isTrained = false;
    for (auto [phase, own] : llvm::zip(phases, trainees))
      if (const std::optional<size_t> group = groupOf(phase, name)) {
        isTrained = true;
        if (trace.state.contains(name))
          own.push_back({name, *group});
      }
    requireAt(recipe.place, isTrained, "no optimizer trains '", name,
              "'; add it to one's 'params', or freeze it");
  }
  for (auto [phase, own] : llvm::zip(phases, trainees))
    requireAt(phase.place, !own.empty(), "the ", recipe.phases.empty() ? "model" : "phase",
              " has no parameter to train");
  return trainees;
}

} // namespace tinyc::dsl
