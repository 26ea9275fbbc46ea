#include "frontends/dsl/Training.h"

#include "frontends/dsl/Layer.h"
#include "frontends/dsl/Reevaluation.h"
#include "frontends/dsl/Trainees.h"

#include "llvm/ADT/ScopeExit.h"

namespace tinyc::dsl {
namespace {

/// With a moving average, the parameter holds the average, so that evaluation and saving need no
/// care. Training works on the parameter plus this slot.
constexpr char leadSlot[] = "ema_lead";

/// While it lives, new ops belong to the update.
auto markUpdate(Trace &trace) {
  trace.mark([](mlir::Location location) { return tiny::inPhase(location, tiny::Phase::Update); });
  return llvm::scope_exit([&trace] { trace.unmark(); });
}

void clip(const Phase &phase, std::vector<Trainee> &trainees) {
  Call call("clip_grad_norm", phase.place);
  Tensor total;
  for (const Trainee &trainee : trainees) {
    Tensor squares = sum(square(trainee.gradient));
    total = total.defined() ? total + squares : squares;
  }
  Tensor scale = minimum(*phase.clip_grad_norm / (sqrt(total) + 1e-6), 1);
  for (Trainee &trainee : trainees)
    trainee.gradient *= scale;
}

/// What all the updates of one optimizer share.
struct Scalars {
  Tensor rate, momentum;
};

Scalars addScalars(Trace &trace, const Optimizer &optimizer, size_t group) {
  using enum tiny::ControlValue;
  // A scope, unlike a call, leaves the ops of a user's function their own lines.
  trace.enter(Trace::Frame::Scope, "schedule", optimizer.place);
  llvm::scope_exit leave([&] { trace.leave(); });
  auto control = [&](tiny::ControlValue value) { return trace.wrap(trace.builder.control(value)); };
  Schedule schedule =
      optimizer.schedule ? optimizer.schedule : constant_schedule({}, optimizer.place);
  Tensor rate = schedule(optimizer.adjustable ? 1 : optimizer.lr,
                         {control(Step), control(TotalSteps), control(StepsPerEpoch)});

  Call call("rate", optimizer.place);
  call.require(rate.numel() == 1, "a schedule must give a scalar, not shape ", rate);
  rate = reshape(rate, {}) * control(RateScale);
  auto adjustable = [&](StringRef name, double first) {
    return declare(call, {compose(name, '.', group), tiny::StateKind::Slot, {}, DType::F32, first});
  };
  rate = optimizer.adjustable ? rate * adjustable("lr", optimizer.lr) : rate;
  trace.addResult(tiny::ResultRole::Rate, compose("lr.", group), rate);
  return {rate, optimizer.adjustable ? adjustable("momentum", optimizer.momentum) : Tensor()};
}

/// Applies the optimizer's rule to `state`, which has the parameter and then its slots.
void applyRule(const Optimizer &optimizer, Tensor gradient, Scalars scalars,
               std::vector<Tensor> &state) {
  const Tensor parameter = state.front();
  Update update = {
      parameter, {state.begin() + 1, state.end()}, gradient, scalars.rate, scalars.momentum};
  optimizer.rule(update);
  requireAt(optimizer.place, update.slots.size() == optimizer.slots.size(), "the rule leaves ",
            update.slots.size(), " slots, but the optimizer has ", optimizer.slots.size());
  state = update.slots;
  state.insert(state.begin(), update.parameter);
  for (auto [i, next] : llvm::enumerate(state))
    requireAt(optimizer.place, next.shape() == parameter.shape() && next.dtype() == DType::F32,
              "the rule turns ",
              i == 0 ? "the parameter" : compose("the slot '", optimizer.slots[i - 1], "'"),
              " from f32 ", parameter, " into ", next.dtype(), " ", next);
}

class StepBuilder {
public:
  StepBuilder(Trace &trace, const Recipe &recipe)
      : trace(trace), b(trace.builder), recipe(recipe), graph(trace) {}

  std::vector<Tensor> run(ArrayRef<Tensor> losses) {
    const std::vector<Following> followers = findFollowers(trace.declarations, recipe);
    std::vector<std::vector<Trainee>> trainees = findTrainees(trace, recipe);
    for (const std::vector<Trainee> &own : trainees)
      for (const Trainee &trainee : own)
        if (!trained.contains(trainee.name))
          admit(trainee.name);
    for (mlir::Operation &op : trace.ops())
      if (llvm::isa<tiny::ResultOp, tiny::WriteOp>(op))
        graph.evaluate(op.getOperand(0), /*every=*/1);

    std::vector<Tensor> seen;
    for (const auto phases = phasesOf(recipe);
         auto [number, phase, own, loss] : llvm::enumerate(phases, trainees, losses)) {
      seen.push_back(trace.wrap(graph.evaluate(Trace::unwrap(loss), phase.every)));
      addPhase(phase, number, seen.back(), own);
    }
    graph.gateTracks();

    const auto inUpdate = markUpdate(trace);
    for (const Following &following : followers)
      follow(following);
    for (auto &[name, parameter] : trained)
      keep(name, parameter);
    return seen;
  }

private:
  struct Parameter {
    /// What the model's graph reads, and what the phases so far have made of it.
    Value original, current;
    bool hasSlots = false;
  };

  Tensor read(const std::string &name) {
    const Shape &shape = trace.declarations.state.find(name)->shape;
    return trace.wrap(
        tiny::ReadOp::create(b, mlir::RankedTensorType::get(shape, b.getF32Type()), name));
  }

  /// The runtime names a slot, a gradient or an accumulator after its parameter.
  void requireFreeNames(const std::string &parameter, ArrayRef<std::string> suffixes) const {
    for (const std::string &suffix : suffixes)
      if (const StateDeclaration *taken = trace.declarations.state.find(parameter + "/" + suffix))
        failAt(taken->place,
               compose("the name '", taken->name, "' is needed for training '", parameter, "'"));
  }

  void admit(const std::string &name) {
    requireFreeNames(name, {"grad", "sum"});
    Value value = Trace::unwrap(trace.state[name]);
    if (recipe.ema_decay) {
      requireFreeNames(name, {leadSlot});
      const std::string slot = compose(name, '/', leadSlot);
      trace.declarations.state.insert({.name = slot,
                                       .kind = tiny::StateKind::Slot,
                                       .shape = tiny::shapeOf(value).vec(),
                                       .place = recipe.place});
      const mlir::OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointAfterValue(value);
      Value average = value;
      value = b.add(average, Trace::unwrap(read(slot)));
      average.replaceAllUsesExcept(value, value.getDefiningOp());
    }
    trained[name] = {value, value};
  }

  void addPhase(const Phase &phase, size_t number, Tensor loss, std::vector<Trainee> &trainees) {
    const auto inUpdate = markUpdate(trace);
    differentiate(phase, loss, trainees);
    if (phase.clip_grad_norm)
      clip(phase, trainees);
    std::vector<Scalars> scalars;
    scalars.reserve(phase.optimizer.size());
    for (const Optimizer &optimizer : phase.optimizer)
      scalars.push_back(addScalars(trace, optimizer, groups++));
    Value due;
    if (phase.every > 1) {
      due = isDue(b, phase.every);
      trace.updateCount =
          trace.wrap(b.div(b.control(tiny::ControlValue::Step), b.integer(phase.every)));
    }
    for (const Trainee &trainee : trainees)
      update(trainee, phase.optimizer[trainee.group], scalars[trainee.group], number, due);
    trace.updateCount = {};
  }

  void differentiate(const Phase &phase, Tensor loss, std::vector<Trainee> &trainees) {
    Call call("gradients", phase.place);
    std::vector<Tensor> parameters;
    parameters.reserve(trainees.size());
    for (const Trainee &trainee : trainees)
      parameters.push_back(trace.wrap(trained[trainee.name].current));
    for (auto [trainee, gradient] : llvm::zip_equal(trainees, grad(loss, parameters)))
      trainee.gradient =
          call.wrap(tiny::StepGradientOp::create(b, trainee.name, call.value(gradient)));
  }

  /// `due` is null for a phase of every step.
  void update(const Trainee &trainee, const Optimizer &optimizer, Scalars scalars, size_t phase,
              Value due) {
    Scope scope(trainee.name, optimizer.place);
    Parameter &parameter = trained[trainee.name];
    std::vector<std::string> slots = optimizer.slots;
    if (std::exchange(parameter.hasSlots, true))
      for (std::string &slot : slots)
        slot += compose('.', phase);
    requireFreeNames(trainee.name, slots);
    auto op = tiny::OptimizeOp::create(b, trainee.name, parameter.current,
                                       b.getStrArrayAttr(llvm::to_vector_of<StringRef>(slots)),
                                       optimizer.is_lazy);
    trace.buildRule(op.getRule(), trace.wrap(op), 1 + slots.size(),
                    [&](std::vector<Tensor> &state) {
                      const std::vector<Tensor> old = state;
                      applyRule(optimizer, trainee.gradient, scalars, state);
                      for (auto [before, after] : llvm::zip(old, state))
                        after = due ? where(trace.wrap(due), after, before) : after;
                    });
    graph.rebind(parameter.original, parameter.current = op);
  }

  void follow(const Following &following) {
    const Follower &follower = *following.follower;
    Call call(following.target, follower.place);
    Tensor old = read(following.target);
    Tensor source = trained.contains(following.source)
                        ? trace.wrap(trained[following.source].current)
                        : read(following.source);
    Tensor next = follower.tau == 1 ? source : old + follower.tau * (source - old);
    if (follower.every > 1)
      next = where(call.wrap(isDue(b, follower.every)), next, old);
    tiny::WriteOp::create(b, following.target, call.value(next));
  }

  void keep(const std::string &name, const Parameter &parameter) {
    Call call(name, recipe.place);
    Tensor next = call.wrap(parameter.current);
    if (recipe.ema_decay) {
      // As in PyTorch's `AveragedModel`, the average starts at the first update's result.
      Tensor old = read(name);
      Tensor average = where(step() == 0, next, old + (1 - *recipe.ema_decay) * (next - old));
      tiny::WriteOp::create(b, compose(name, '/', leadSlot), call.value(next - average));
      next = average;
    }
    tiny::WriteOp::create(b, name, call.value(next));
  }

  Trace &trace;
  tiny::GraphBuilder &b;
  const Recipe &recipe;
  Reevaluation graph;
  llvm::MapVector<std::string, Parameter, llvm::StringMap<unsigned>> trained;
  size_t groups = 0;
};

} // namespace

std::vector<Tensor> addTraining(Trace &trace, const Recipe &recipe, ArrayRef<Tensor> losses) {
  return StepBuilder(trace, recipe).run(losses);
}

} // namespace tinyc::dsl
