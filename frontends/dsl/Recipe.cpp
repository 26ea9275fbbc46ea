#include "frontends/dsl/Recipe.h"

#include "frontends/dsl/Layer.h"

#include "llvm/ADT/StringSet.h"

namespace tinyc::dsl {
namespace {

void checkOptimizer(const Optimizer &optimizer, bool isLast) {
  const Place &place = optimizer.place;
  requireNonNegative(place, "lr", optimizer.lr);
  requireAt(place, optimizer.rule != nullptr, "the optimizer has no rule");
  requireAt(place, isLast || !optimizer.params.empty(),
            "an optimizer without 'params' takes all that remain, and so must come last");
  requireAt(place, !optimizer.adjustable || !optimizer.schedule,
            "an optimizer that is 'adjustable' cannot have a 'schedule'");
  llvm::StringSet<> taken = {"grad", "sum"};
  for (const std::string &slot : optimizer.slots) {
    requireValidName(place, slot);
    requireAt(place, taken.insert(slot).second, "a slot cannot be named '", slot,
              "': the name is taken");
  }
}

void checkPhase(const Phase &phase, StringRef owner) {
  requireAt(phase.place, !phase.optimizer.empty(), "the ", owner, " has no 'optimizer'");
  for (const Optimizer &optimizer : phase.optimizer)
    checkOptimizer(optimizer, &optimizer == &phase.optimizer.back());
  requireAt(phase.place, phase.every >= 1, "'every' must be at least 1, not ", phase.every);
  if (phase.clip_grad_norm)
    requireNonNegative(phase.place, "clip_grad_norm", *phase.clip_grad_norm);
}

void checkFollower(const Follower &follower) {
  requireAt(follower.place, follower.tau >= 0 && follower.tau <= 1,
            "'tau' must be from 0 to 1, not ", follower.tau);
  requireAt(follower.place, follower.every >= 1, "'every' must be at least 1, not ",
            follower.every);
}

void checkGlobs(const Recipe &recipe) {
  std::vector<std::string> globs = recipe.freeze;
  for (const Phase &phase : phasesOf(recipe)) {
    llvm::append_range(globs, phase.params);
    for (const Optimizer &optimizer : phase.optimizer)
      llvm::append_range(globs, optimizer.params);
  }
  requireAt(recipe.place, std::ssize(globs) <= maxGlobs,
            "'freeze' and 'params' are over the limit of ", maxGlobs, " globs");
  for (StringRef glob : globs)
    requireAt(recipe.place, std::ssize(glob) <= maxGlobBytes, "the glob ", quote(glob),
              " is longer than the limit of ", maxGlobBytes, " bytes");
}

} // namespace

void checkRecipe(const Recipe &recipe) {
  const Place &place = recipe.place;
  requireAt(place, recipe.optimizer.empty() || recipe.phases.empty(),
            "give 'optimizer' or 'phases', not both");
  requireAt(place, std::ssize(recipe.phases) <= maxPhases && std::ssize(recipe.follow) <= maxPhases,
            "'phases' or 'follow' is over the limit of ", maxPhases, " entries");
  for (const Phase &phase : phasesOf(recipe))
    checkPhase(phase, recipe.phases.empty() ? "recipe" : "phase");
  llvm::for_each(recipe.follow, checkFollower);
  checkGlobs(recipe);
  requireNonNegative(place, "steps", recipe.steps);
  requireNonNegative(place, "epochs", recipe.epochs);
  requireNonNegative(place, "eval_every", recipe.eval_every);
  requireAt(place, !recipe.steps || !recipe.epochs, "give 'steps' or 'epochs', not both");
  requireAt(place, !recipe.eval_every || !recipe.eval_every_epoch,
            "give 'eval_every' or 'eval_every_epoch', not both");
  requireAt(place, recipe.accumulate >= 1 && recipe.accumulate <= maxAccumulate,
            "'accumulate' must be from 1 to the limit of ", maxAccumulate, ", not ",
            recipe.accumulate);
  requireAt(place, recipe.accumulate == 1 || recipe.phases.size() <= 1,
            "'accumulate' goes only with one phase, since a later phase needs the whole update of "
            "the one before it");
  if (const std::optional<double> decay = recipe.ema_decay)
    requireAt(place, *decay >= 0 && *decay < 1, "'ema_decay' must be at least 0 and below 1, not ",
              *decay);
}

std::vector<Phase> phasesOf(const Recipe &recipe) {
  std::vector<Phase> phases = recipe.phases;
  if (phases.empty())
    phases.push_back({.optimizer = recipe.optimizer, .place = recipe.place});
  for (Phase &phase : phases)
    phase.clip_grad_norm = phase.clip_grad_norm ? phase.clip_grad_norm : recipe.clip_grad_norm;
  return phases;
}

} // namespace tinyc::dsl
