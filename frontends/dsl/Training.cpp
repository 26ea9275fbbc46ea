#include "frontends/dsl/Training.h"

#include "frontends/dsl/Layer.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringSet.h"

namespace tinyc::dsl {
namespace {

/// A parameter that the step trains.
struct Trainee {
  std::string name;
  /// Its optimizer's position in the recipe.
  size_t group;
  Tensor parameter, gradient{};
};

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

std::vector<Trainee> findTrainees(const Trace &trace, const Recipe &recipe) {
  std::vector<std::string> names, freezable;
  for (const StateDeclaration &state : trace.declarations.state) {
    freezable.push_back(state.name);
    if (state.kind == tiny::StateKind::Parameter)
      names.push_back(state.name);
  }
  requireMatches(recipe.place, "freeze", recipe.freeze, freezable);
  for (const Optimizer &optimizer : recipe.optimizer)
    requireMatches(optimizer.place, "params", optimizer.params, names);

  std::vector<Trainee> trainees;
  for (const std::string &name : names) {
    if (!trace.declarations.state.find(name)->isTrainable || trace.declarations.isFrozen(name))
      continue;
    auto group = llvm::find_if(recipe.optimizer, [&](const Optimizer &optimizer) {
      return optimizer.params.empty() || matchesAny(optimizer.params, name);
    });
    requireAt(recipe.place, group != recipe.optimizer.end(), "no optimizer trains '", name,
              "'; add it to one's 'params', or freeze it");
    if (Tensor parameter = trace.state.lookup(name); parameter.defined())
      trainees.push_back({name, static_cast<size_t>(group - recipe.optimizer.begin()), parameter});
  }
  requireAt(recipe.place, !trainees.empty(), "the model has no parameter to train");
  return trainees;
}

/// The runtime names a slot, a gradient or an accumulator after its parameter.
void requireFreeNames(const Trace &trace, const Trainee &trainee, const Optimizer &optimizer) {
  std::vector<std::string> suffixes = optimizer.slots;
  suffixes.insert(suffixes.end(), {"grad", "sum"});
  for (const std::string &suffix : suffixes)
    if (const StateDeclaration *taken = trace.declarations.state.find(trainee.name + "/" + suffix))
      failAt(taken->place,
             compose("the name '", taken->name, "' is needed for training '", trainee.name, "'"));
}

void differentiate(const Recipe &recipe, Tensor loss, std::vector<Trainee> &trainees) {
  Call call("gradients", recipe.place);
  std::vector<Tensor> parameters;
  parameters.reserve(trainees.size());
  for (const Trainee &trainee : trainees)
    parameters.push_back(trainee.parameter);
  for (auto [trainee, gradient] : llvm::zip_equal(trainees, grad(loss, parameters)))
    trainee.gradient =
        call.wrap(tiny::StepGradientOp::create(call.builder(), trainee.name, call.value(gradient)));
}

void clip(const Recipe &recipe, std::vector<Trainee> &trainees) {
  Call call("clip_grad_norm", recipe.place);
  Tensor total;
  for (const Trainee &trainee : trainees) {
    Tensor squares = sum(square(trainee.gradient));
    total = total.defined() ? total + squares : squares;
  }
  Tensor scale = minimum(*recipe.clip_grad_norm / (sqrt(total) + 1e-6), 1);
  for (Trainee &trainee : trainees)
    trainee.gradient *= scale;
}

Tensor addRate(Trace &trace, const Optimizer &optimizer, size_t group) {
  using enum tiny::ControlValue;
  // A scope, unlike a call, leaves the ops of a user's function their own lines.
  trace.enter(Trace::Frame::Scope, "schedule", optimizer.place);
  llvm::scope_exit leave([&] { trace.leave(); });
  auto control = [&](tiny::ControlValue value) { return trace.wrap(trace.builder.control(value)); };
  Schedule schedule =
      optimizer.schedule ? optimizer.schedule : constant_schedule({}, optimizer.place);
  Tensor rate =
      schedule(optimizer.lr, {control(Step), control(TotalSteps), control(StepsPerEpoch)});

  Call call("rate", optimizer.place);
  call.require(rate.numel() == 1, "a schedule must give a scalar, not shape ", rate);
  rate = reshape(rate, {}) * control(RateScale);
  trace.addResult(tiny::ResultRole::Rate, compose("lr.", group), rate);
  return rate;
}

void addUpdate(Trace &trace, const Trainee &trainee, const Optimizer &optimizer, Tensor rate) {
  Scope scope(trainee.name, optimizer.place);
  auto slots = llvm::to_vector_of<StringRef>(optimizer.slots);
  auto op =
      tiny::OptimizeOp::create(trace.builder, trainee.name, trace.builder.getStrArrayAttr(slots));
  trace.buildRule(
      op.getRule(), trainee.parameter, 1 + slots.size(), [&](std::vector<Tensor> &state) {
        Update update = {state[0], {state.begin() + 1, state.end()}, trainee.gradient, rate};
        optimizer.rule(update);
        requireAt(optimizer.place, update.slots.size() == slots.size(), "the rule leaves ",
                  update.slots.size(), " slots, but the optimizer has ", slots.size());
        state = update.slots;
        state.insert(state.begin(), update.parameter);
        for (auto [i, next] : llvm::enumerate(state))
          requireAt(optimizer.place,
                    next.shape() == trainee.parameter.shape() && next.dtype() == DType::F32,
                    "the rule turns ",
                    i == 0 ? "the parameter" : compose("the slot '", slots[i - 1], "'"),
                    " from f32 ", trainee.parameter, " into ", next.dtype(), " ", next);
      });
}

void checkOptimizer(const Optimizer &optimizer, bool isLast) {
  const Place &place = optimizer.place;
  requireNonNegative(place, "lr", optimizer.lr);
  requireAt(place, optimizer.rule != nullptr, "the optimizer has no rule");
  requireAt(place, isLast || !optimizer.params.empty(),
            "an optimizer without 'params' takes all that remain, and so must come last");
  llvm::StringSet<> taken = {"grad", "sum"};
  for (const std::string &slot : optimizer.slots) {
    requireValidName(place, slot);
    requireAt(place, taken.insert(slot).second, "a slot cannot be named '", slot,
              "': the name is taken");
  }
}

void checkGlobs(const Recipe &recipe) {
  auto globs = llvm::to_vector_of<StringRef>(recipe.freeze);
  for (const Optimizer &optimizer : recipe.optimizer)
    llvm::append_range(globs, optimizer.params);
  requireAt(recipe.place, std::ssize(globs) <= maxGlobs,
            "'freeze' and 'params' are over the limit of ", maxGlobs, " globs");
  for (StringRef glob : globs)
    requireAt(recipe.place, std::ssize(glob) <= maxGlobBytes, "the glob ", quote(glob),
              " is longer than the limit of ", maxGlobBytes, " bytes");
}

} // namespace

void checkRecipe(const Recipe &recipe) {
  const Place &place = recipe.place;
  requireAt(place, !recipe.optimizer.empty(), "the recipe has no 'optimizer'");
  for (const Optimizer &optimizer : recipe.optimizer)
    checkOptimizer(optimizer, &optimizer == &recipe.optimizer.back());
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
  if (recipe.clip_grad_norm)
    requireNonNegative(place, "clip_grad_norm", *recipe.clip_grad_norm);
}

void addTraining(Trace &trace, const Recipe &recipe, Tensor loss) {
  std::vector<Trainee> trainees = findTrainees(trace, recipe);
  differentiate(recipe, loss, trainees);
  if (recipe.clip_grad_norm)
    clip(recipe, trainees);
  std::vector<Tensor> rates;
  for (auto [group, optimizer] : llvm::enumerate(recipe.optimizer))
    rates.push_back(addRate(trace, optimizer, group));
  for (const Trainee &trainee : trainees) {
    const Optimizer &optimizer = recipe.optimizer[trainee.group];
    requireFreeNames(trace, trainee, optimizer);
    addUpdate(trace, trainee, optimizer, rates[trainee.group]);
  }
}

} // namespace tinyc::dsl
