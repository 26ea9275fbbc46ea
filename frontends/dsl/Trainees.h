// Which parameters a recipe changes, and how.

#pragma once

#include "frontends/dsl/Recipe.h"

namespace tinyc::dsl {

/// A parameter that a phase trains.
struct Trainee {
  std::string name;
  /// Its optimizer's position in the phase.
  size_t group;
  Tensor gradient{};
};

struct Following {
  std::string target, source;
  const Follower *follower;
};

/// Also notes among the declarations that each target starts as its source.
std::vector<Following> findFollowers(Declarations &declarations, const Recipe &recipe);

/// For each of `phasesOf(recipe)`. Call it after `findFollowers`.
std::vector<std::vector<Trainee>> findTrainees(const Trace &trace, const Recipe &recipe);

} // namespace tinyc::dsl
