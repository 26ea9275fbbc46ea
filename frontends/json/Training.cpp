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
  }
  return choice;
}

const Choice<Optimizer> &optimizers() {
  static const Choice<Optimizer> choice = listOptimizers();
  return choice;
}

Optimizer readOptimizer(const Value &group) {
  Optimizer optimizer = optimizers().read(group);
  optimizer.params = decode<std::vector<std::string>>(group["params"]);
  if (!group["schedule"].isNull())
    optimizer.schedule = schedules().read(group["schedule"]);
  return optimizer;
}

} // namespace

Type trainingType() {
  Type count = Type::integer(1).orNull(), names = Notation<std::vector<std::string>>::type();
  return Type::record({
      {"loss", Kind::String, true, "The value whose mean training minimises."},
      {"metrics", names, false, "Values whose means are reported."},
      {"optimizer", Type::oneOrList(optimizers().type.named("optimizer"), 1), true,
       "One group, or a list. A parameter goes to the first group that matches it."},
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

Recipe readRecipe(const Value &train) {
  static const auto plain = options<Recipe>({{"freeze", &Recipe::freeze},
                                             {"steps", &Recipe::steps},
                                             {"epochs", &Recipe::epochs},
                                             {"sampler", &Recipe::sampler},
                                             {"clip_grad_norm", &Recipe::clip_grad_norm},
                                             {"accumulate", &Recipe::accumulate}});
  refuseBoth(train, "steps", "epochs");
  Recipe recipe = plain.read(train);
  recipe.place = toDsl(train.place);
  for (const Value &group : train["optimizer"].items())
    recipe.optimizer.push_back(readOptimizer(group));
  const Value &interval = train["eval_every"];
  recipe.eval_every_epoch = interval.isString();
  recipe.eval_every = interval.isNumber() ? interval.integer() : 0;
  return recipe;
}

} // namespace tinyc::json
