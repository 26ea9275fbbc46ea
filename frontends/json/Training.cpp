#include "frontends/json/Training.h"

#include "frontends/json/Diagnostic.h"

namespace tinyc::json {
namespace {

using enum Presence;
using Kind = Type::Kind;

/// The place of the object itself.
const Argument<tinyc::Place> here = {{}, [](const Value &object) { return toDsl(object.place); }};

void refuseBoth(const Value &object, llvm::StringRef first, llvm::StringRef second) {
  if (!object[first].isNull() && !object[second].isNull())
    fail(object.find(second)->keyPlace, "give ", quote(first), " or ", quote(second), ", not both");
}

Argument<Warmup> warmupArgument() {
  auto warmup = options<Warmup>(
      {{"warmup_steps", &Warmup::steps, Nullable}, {"warmup_epochs", &Warmup::epochs, Nullable}});
  warmup.read = [read = warmup.read](const Value &object) {
    refuseBoth(object, "warmup_steps", "warmup_epochs");
    return read(object);
  };
  return warmup;
}

template <typename Options>
auto withWarmup(Schedule (*schedule)(Options, const tinyc::Place &)) {
  return [schedule](Options options, Warmup warmup, const tinyc::Place &place) {
    options.warmup = warmup;
    return schedule(options, place);
  };
}

Choice<Schedule> listSchedules() {
  Choice<Schedule> choice;
  Argument<Warmup> warmup = warmupArgument();
  choice.add("cosine", withWarmup(cosine_schedule),
             options<CosineScheduleOptions>({{"end_lr", &CosineScheduleOptions::end_lr}}), warmup,
             here);
  choice.add("constant", withWarmup(constant_schedule), options<ConstantScheduleOptions>({}),
             warmup, here);
  choice.add("polynomial", withWarmup(polynomial_schedule),
             options<PolynomialScheduleOptions>({{"end_lr", &PolynomialScheduleOptions::end_lr},
                                                 {"power", &PolynomialScheduleOptions::power}}),
             warmup, here);
  choice.add("step", withWarmup(step_schedule),
             options<StepScheduleOptions>({{"step_size", &StepScheduleOptions::step_size, Required},
                                           {"gamma", &StepScheduleOptions::gamma}}),
             warmup, here);
  choice.add("multi_step", withWarmup(multi_step_schedule),
             options<MultiStepScheduleOptions>(
                 {{"milestones", &MultiStepScheduleOptions::milestones, Required},
                  {"gamma", &MultiStepScheduleOptions::gamma}}),
             warmup, here);
  choice.add("linear", withWarmup(linear_schedule),
             options<LinearScheduleOptions>({{"start_factor", &LinearScheduleOptions::start_factor},
                                             {"end_factor", &LinearScheduleOptions::end_factor},
                                             {"total_iters", &LinearScheduleOptions::total_iters}}),
             warmup, here);

  Argument<tinyc::Place> noWarmup = {
      warmup.fields, [fields = warmup.fields](const Value &object) {
        for (const Field &field : fields)
          if (const Value &length = object[field.name]; length.truth())
            fail(length.place, "'one_cycle' has its own rise, so ", quote(field.name),
                 " must be 0, not ", length.show());
        return toDsl(object.place);
      }};
  choice.add("one_cycle", one_cycle_schedule,
             options<OneCycleScheduleOptions>(
                 {{"pct_start", &OneCycleScheduleOptions::pct_start},
                  {"start_factor", &OneCycleScheduleOptions::start_factor, Required},
                  {"end_factor", &OneCycleScheduleOptions::end_factor, Required}}),
             noWarmup);
  return choice;
}

const Choice<Schedule> &schedules() {
  static const Choice<Schedule> choice = listSchedules();
  return choice;
}

template <typename Options>
Argument<Options> adamOptions(Presence rate) {
  return options<Options>({{"lr", &Options::lr, rate},
                           {"betas", &Options::betas},
                           {"eps", &Options::eps},
                           {"weight_decay", &Options::weight_decay}});
}

Choice<Optimizer> listOptimizers() {
  Choice<Optimizer> choice;
  choice.add("sgd", sgd,
             options<SgdOptions>({{"lr", &SgdOptions::lr},
                                  {"momentum", &SgdOptions::momentum},
                                  {"nesterov", &SgdOptions::nesterov},
                                  {"weight_decay", &SgdOptions::weight_decay},
                                  {"classic", &SgdOptions::classic}}),
             here);
  choice.add("adam", adam, adamOptions<AdamOptions>(Optional), here);
  choice.add("adamw", adamw, adamOptions<AdamWOptions>(Optional), here);
  choice.add("sparse_adam", sparse_adam,
             options<SparseAdamOptions>({{"lr", &SparseAdamOptions::lr},
                                         {"betas", &SparseAdamOptions::betas},
                                         {"eps", &SparseAdamOptions::eps}}),
             here);
  choice.add("adagrad", adagrad,
             options<AdagradOptions>(
                 {{"lr", &AdagradOptions::lr},
                  {"lr_decay", &AdagradOptions::lr_decay},
                  {"weight_decay", &AdagradOptions::weight_decay},
                  {"initial_accumulator_value", &AdagradOptions::initial_accumulator_value},
                  {"eps", &AdagradOptions::eps}}),
             here);
  choice.add("rmsprop", rmsprop,
             options<RmsPropOptions>({{"lr", &RmsPropOptions::lr},
                                      {"alpha", &RmsPropOptions::alpha},
                                      {"eps", &RmsPropOptions::eps},
                                      {"weight_decay", &RmsPropOptions::weight_decay},
                                      {"momentum", &RmsPropOptions::momentum},
                                      {"centered", &RmsPropOptions::centered}}),
             here);
  choice.add("muon", muon,
             options<MuonOptions>({{"lr", &MuonOptions::lr},
                                   {"weight_decay", &MuonOptions::weight_decay},
                                   {"momentum", &MuonOptions::momentum},
                                   {"nesterov", &MuonOptions::nesterov},
                                   {"ns_coefficients", &MuonOptions::ns_coefficients},
                                   {"eps", &MuonOptions::eps},
                                   {"ns_steps", &MuonOptions::ns_steps},
                                   {"adjust_lr_fn", &MuonOptions::adjust_lr_fn}}),
             here);
  choice.add("lars", lars,
             options<LarsOptions>({{"lr", &LarsOptions::lr, Required},
                                   {"momentum", &LarsOptions::momentum},
                                   {"weight_decay", &LarsOptions::weight_decay},
                                   {"trust", &LarsOptions::trust}}),
             here);
  choice.add("lamb", lamb, adamOptions<LambOptions>(Required), here);
  for (Type &group : choice.type.parts) {
    group.fields.push_back({"params", Type::oneOrList(Kind::String, 1), false,
                            "Globs of the parameters to train. Left out, all that remain."});
    group.fields.push_back({"schedule", schedules().type.named("schedule").orNull()});
    group.fields.push_back({"adjustable", Kind::Boolean, false,
                            "Keeps the rate and the momentum as state that a host can write."});
  }
  return choice;
}

const Choice<Optimizer> &optimizers() {
  static const Choice<Optimizer> choice = listOptimizers();
  return choice;
}

std::vector<Optimizer> readOptimizers(const Value &groups) {
  std::vector<Optimizer> all;
  for (const Value &group : groups.items()) {
    Optimizer &optimizer = all.emplace_back() = optimizers().read(group);
    optimizer.params = decode<std::vector<std::string>>(group["params"]);
    optimizer.adjustable = group["adjustable"].truth();
    if (!group["schedule"].isNull())
      optimizer.schedule = schedules().read(group["schedule"]);
  }
  return all;
}

Field optimizerField(bool isRequired) {
  return {"optimizer", Type::oneOrList(optimizers().type.named("optimizer"), 1), isRequired,
          "One group, or a list. A parameter goes to the first group that matches it."};
}

const Argument<Phase> &phaseArgument() {
  static const auto argument = options<Phase>({{"loss", &Phase::loss, Required},
                                               {"params", &Phase::params},
                                               {"every", &Phase::every},
                                               {"clip_grad_norm", &Phase::clip_grad_norm}});
  return argument;
}

const Argument<Follower> &followerArgument() {
  static const auto argument = options<Follower>({{"target", &Follower::target, Required},
                                                  {"source", &Follower::source, Required},
                                                  {"tau", &Follower::tau},
                                                  {"every", &Follower::every}});
  return argument;
}

} // namespace

Type trainingType() {
  Type count = Type::integer(1).orNull(), names = Notation<std::vector<std::string>>::type();
  Type phase = Type::record(phaseArgument().fields);
  phase.fields.push_back(optimizerField(/*isRequired=*/true));
  return Type::record({
      {"loss", Kind::String, false, "The value whose mean training minimises."},
      {"metrics", names, false, "Values whose means are reported."},
      optimizerField(/*isRequired=*/false),
      {"phases", Type::list(phase, 1), false,
       "In place of 'loss' and 'optimizer': the parts of a step, in order."},
      {"follow", Type::oneOrList(Type::record(followerArgument().fields)), false,
       "Parameters that follow others, such as a target network's."},
      {"ema_decay", Notation<std::optional<double>>::type(), false,
       "Evaluates and saves a moving average of the parameters."},
      {"freeze", names, false, "Globs of the parameters that are not trained."},
      {"steps", count, false, "The run's length in updates."},
      {"epochs", count, false, "The run's length in passes over the data."},
      {"sampler", Notation<Sampler>::type(), false, "How rows are drawn. Default: shuffle."},
      {"eval_every", Type::either({count, Type::word({"epoch"})}), false,
       "The steps between evaluations."},
      {"clip_grad_norm", Notation<std::optional<double>>::type(), false,
       "The largest 2-norm of all gradients together."},
      {"accumulate", Type::integer(1), false, "The batches that each step averages over."},
  });
}

void checkTraining(const Value &train) {
  for (const char *key : {"loss", "optimizer"}) {
    refuseBoth(train, "phases", key);
    if (!train.find("phases") && !train.find(key))
      fail(train.place, "'train' needs ", quote(key));
  }
}

Recipe readRecipe(const Value &train) {
  static const auto plain = options<Recipe>({{"freeze", &Recipe::freeze},
                                             {"steps", &Recipe::steps},
                                             {"epochs", &Recipe::epochs},
                                             {"sampler", &Recipe::sampler},
                                             {"clip_grad_norm", &Recipe::clip_grad_norm},
                                             {"accumulate", &Recipe::accumulate},
                                             {"ema_decay", &Recipe::ema_decay}});
  refuseBoth(train, "steps", "epochs");
  Recipe recipe = plain.read(train);
  recipe.place = toDsl(train.place);
  recipe.optimizer = readOptimizers(train["optimizer"]);
  for (const Value &written : train["phases"].items()) {
    Phase &phase = recipe.phases.emplace_back(phaseArgument().read(written));
    phase.optimizer = readOptimizers(written["optimizer"]);
    phase.place = toDsl(written.place);
  }
  for (const Value &written : train["follow"].items())
    recipe.follow.emplace_back(followerArgument().read(written)).place = toDsl(written.place);
  const Value &interval = train["eval_every"];
  recipe.eval_every_epoch = interval.isString();
  recipe.eval_every = interval.isNumber() ? interval.integer() : 0;
  return recipe;
}

} // namespace tinyc::json
